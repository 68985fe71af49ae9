import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def laboratory():
    """Skips the test where the system cannot hold a laboratory."""
    probe = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces")
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        pytest.skip("needs /dev/net/tun")
