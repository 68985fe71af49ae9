import os
import signal

import pytest


def pytest_configure():
    # xcap leaves SIGHUP alone under nohup, and the tests stop it with that signal.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_runtest_setup(item):
    if item.get_closest_marker("sniffs") and not os.environ.get("XCAP_ISOLATED"):
        pytest.skip("needs its own network namespace, which scripts/isolated could not make")


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" * bool(skipped)))
