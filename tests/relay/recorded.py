"""What the tests of recording share: the clients, and the records of a trace."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from support import BUILD, run

CLIENT = BUILD / "tests" / "relay" / "client"
RAW = (sys.executable, Path(__file__).with_name("raw_client.py"))


def records(*traces, kind=None):
    joined = b"".join(Path(trace).read_bytes() for trace in traces)
    lines = run("tests/relay/records", input=joined, text=False).stdout.splitlines()
    found = (SimpleNamespace(**json.loads(line)) for line in lines)
    return [record for record in found if kind in (None, record.kind)]


@contextlib.contextmanager
def recording(trace, *command, options=(), **keywords):
    """Yields xcap once the command has printed "connected", as a `paused` client does."""
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    words = [BUILD / "xcap", *options, "-o", trace, "--", *map(str, command)]
    with subprocess.Popen(words, **pipes, **keywords) as xcap:
        assert xcap.stdout.readline() == b"connected\n"
        yield xcap
