"""A server that demands a cookie, and a way to record clients of it."""

import os
import socket
import struct

import pytest
from support import run, xvfb

COOKIE = bytes(range(0xA0, 0xB0))
FAMILY_LOCAL = 256


def write_authority(path, *entries):
    """Each entry is a display number, or "" for any, and a cookie."""
    with open(path, "wb") as file:
        for number, cookie in entries:
            file.write(struct.pack(">H", FAMILY_LOCAL))
            host = socket.gethostname().encode()
            for field in (host, str(number).encode(), b"MIT-MAGIC-COOKIE-1", cookie):
                file.write(struct.pack(">H", len(field)) + field)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The display number. It listens on TCP too, where the network is our own."""
    authority = tmp_path_factory.mktemp("server") / "authority"
    write_authority(authority, (0, COOKIE))
    tcp = ["-listen", "tcp"] if os.environ.get("XCAP_ISOLATED") else []
    with xvfb("-auth", authority, *tcp) as number:
        yield number


@pytest.fixture
def authorise(server, tmp_path):
    """Writes the user's authority file: the server's cookie, then any further entries."""
    return lambda *more: write_authority(tmp_path / "authority", (server, COOKIE), *more)


@pytest.fixture(autouse=True)
def desktop(server, authorise, tmp_path, monkeypatch):
    authorise()
    monkeypatch.setenv("DISPLAY", f":{server}")
    monkeypatch.setenv("XAUTHORITY", str(tmp_path / "authority"))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.xcap"


@pytest.fixture
def record(trace):
    def record(*command, options=(), **keywords):
        return run("xcap", *options, "-o", trace, "--", *command, **keywords)

    return record
