"""What real clients send must not reach a trace, beyond the fields that it is meant to keep."""

import contextlib
import os
import re
import socket
import struct
import subprocess

import pytest
from support import analyse, run, xvfb

pytestmark = pytest.mark.sniffs

COOKIE = b"a-secret-cookie!"
TITLE = b"hunter2-private-title"
WORD = b"swordfish"

# Has a word typed into itself, shows it, copies it, names its icon by it and prints it.
TYPIST = b"""
wm title . %s
pack [entry .e -font fixed]
update
focus -force .e
update
bind .e <Return> {
    clipboard append [.e get]
    wm iconname . [.e get]
    .e selection range 0 end
    update
    puts [.e get]
    exit
}
exec xdotool type %s\\r &
""" % (TITLE, WORD)


@contextlib.contextmanager
def capturing():
    """Yields what, at the end, holds a capture of the loopback interface."""
    dump = ["dumpcap", "-q", "-P", "-i", "lo", "-B", "64", "-w", "-"]
    with subprocess.Popen(dump, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dumpcap:
        try:
            capture = bytearray(dumpcap.stdout.read(24))  # the header comes once it is listening
            yield capture
            with socket.socket(type=socket.SOCK_DGRAM) as marker:
                marker.bind(("127.0.0.1", 0))
                marker.sendto(b"that was all", marker.getsockname())
            while b"that was all" not in capture[-(1 << 17) :]:
                more = dumpcap.stdout.read1(1 << 16)
                assert more
                capture += more
        finally:
            dumpcap.terminate()


def capture_typing(folder):
    """Returns the packets of the session, the id of its root window, and where the pointer is."""
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", COOKIE)  # for any address and display
    authority = folder / "authority"
    authority.write_bytes(b"\xff\xff" + b"".join(len(f).to_bytes(2, "big") + f for f in fields))
    (folder / "typist.tcl").write_bytes(TYPIST)

    with xvfb("-listen", "tcp", "-auth", authority) as display, capturing() as capture:
        env = os.environ | {"DISPLAY": f"127.0.0.1:{display}", "XAUTHORITY": str(authority)}
        pointer = subprocess.check_output(["xdotool", "getmouselocation"], env=env, timeout=30)
        typed = subprocess.check_output(["wish", folder / "typist.tcl"], env=env, timeout=30)
        assert typed == WORD + b"\n"
    x, y, _, root = map(int, re.findall(rb"\d+", pointer))
    return bytes(capture), struct.pack("<I", root), struct.pack("<hh", x, y)


@pytest.fixture(scope="module")
def typing(tmp_path_factory):
    if not os.environ.get("XCAP_ISOLATED"):
        pytest.skip("needs its own network namespace")
    return capture_typing(tmp_path_factory.mktemp("typing"))


def decompressed_trace(capture, path):
    """By way of a file: from a pipe, the trace's blocks would end wherever a read did."""
    path.with_suffix(".pcap").write_bytes(capture)
    run("xcap", "-r", path.with_suffix(".pcap"), "-o", path)
    return subprocess.check_output(["zstdcat", path])


def test_secrets_are_absent_from_the_decompressed_trace(typing, tmp_path):
    capture, *_ = typing
    contents = decompressed_trace(capture, tmp_path / "trace")
    assert analyse(tmp_path / "trace")["by_event"]["KeyPress"]["count"] > len(WORD)
    assert b"WM_DELETE_WINDOW" in contents, "the names that a trace keeps are legible"
    for secret in (COOKIE, TITLE, WORD):
        assert secret in capture
        assert secret not in contents


def test_other_secrets_would_give_the_same_trace(typing, tmp_path):
    """A key code is one byte, so no search could show its absence. This does, in any encoding."""
    capture, root, pointer = typing
    fields = re.escape(root), re.escape(pointer)
    key_event = rb"(?s)([\x02\x03]).(.{6}%s.{8})%s.{6}(\x01\0)" % fields
    other, n_events = re.subn(key_event, rb"\1K\2##########\3", capture)
    other, n_faked = re.subn(rb"(?s)([\x80-\xa0]\x02\x09\0[\x02\x03]).", rb"\1K", other)
    assert min(n_events, n_faked) >= 2 * len(WORD)
    for secret in (COOKIE, WORD):
        other = other.replace(secret, secret.upper())
    original = decompressed_trace(capture, tmp_path / "a")
    assert decompressed_trace(other, tmp_path / "b") == original
    assert "deflate" in run("xcapanalyse", "--dump", tmp_path / "a").stdout
    # What was sent before the first key has a part in the coarse figures of how well it deflates.
    retitled = decompressed_trace(other.replace(TITLE, TITLE.upper()), tmp_path / "c")
    first, second = (re.sub(rb"(?s)\x14(\x02.|\x03..).", b"", t) for t in (retitled, original))
    assert first == second
