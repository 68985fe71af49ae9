"""What the end-to-end tests share: the built programs, sample data and a private X server."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("XCAP_BUILD", ROOT / "build")).resolve()
DATA = ROOT / "tests" / "data"


def sanitised():
    """A sanitiser is slow and holds freed memory back, so it gets smaller crowds."""
    return b"__asan_init" in (BUILD / "xcap").read_bytes()


def run(program, *args, status=0, timeout=120, **options):
    """Runs a program of the build folder, and checks its exit status unless that is None."""
    options.setdefault("text", True)
    command = [str(word) for word in (BUILD / program, *args)]
    result = subprocess.run(command, capture_output=True, timeout=timeout, **options)
    assert status in (None, result.returncode), f"{result.returncode}: {result.stderr}"
    return result


def analyse(*args):
    return json.loads(run("xcapanalyse", "--json", *args).stdout)


@contextlib.contextmanager
def xvfb(*args):
    """Yields the display number of a new Xvfb. For TCP, pass "-listen", "tcp" and mark `sniffs`."""
    read_end, write_end = os.pipe()
    command = ["Xvfb", "-displayfd", str(write_end), "-noreset", "-screen", "0", "1280x1024x24"]
    server = subprocess.Popen(
        [*command, *map(str, args)], pass_fds=[write_end], stderr=subprocess.DEVNULL
    )
    os.close(write_end)
    try:
        with os.fdopen(read_end) as pipe:
            yield int(pipe.readline())
    finally:
        server.terminate()
        server.wait()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
