"""xcap --mark, and the flag on a turn of the wheel."""

import os
import re
import signal
import subprocess
import sys

import pytest
from recorded import recording
from support import BUILD, run, wait_until

XCAP = BUILD / "xcap"

# Selects XInput 2's presses and releases on the root window.
XINPUT_LISTENER = """
import struct
from ctypes import *
x, xi, event = CDLL("libX11.so.6"), CDLL("libXi.so.6"), create_string_buffer(192)
x.XOpenDisplay.restype = c_void_p
display, bits = c_void_p(x.XOpenDisplay(None)), create_string_buffer(b"\\x30", 4)
xi.XIQueryVersion(display, byref(c_int(2)), byref(c_int(0)))
mask = struct.pack("iiP", 1, 4, addressof(bits))
xi.XISelectEvents(display, x.XDefaultRootWindow(display), mask, 1)
while True:
    x.XNextEvent(display, event)
"""


def marks(trace):
    return re.findall(r"- mark +name=(.*?)(?: since_1970.*)?$", dump(trace), re.M)


def dump(trace):
    return run("xcapanalyse", "--dump", trace, status=None).stdout


def in_own_pids(script, tmp_path):
    """Other recordings of this user are then out of sight."""
    command = ["unshare", "--pid", "--fork", "sh", "-c", script, XCAP]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)


def test_a_command_marks_the_recording_that_it_runs_under(record, trace, tmp_path):
    with recording(tmp_path / "other.xcap", "sh", "-c", "echo connected; cat"):
        record("sh", "-c", '"$0" --mark " File menu "; "$0" --mark=größe', XCAP)
    assert [name.strip('"') for name in marks(trace)] == ["File menu", "größe"]
    assert marks(tmp_path / "other.xcap") == []


@pytest.mark.sniffs
def test_another_terminal_marks_the_users_only_recording(tmp_path):
    script = """
        start() { mkfifo $1.up $1.end; "$0" -qo $1 -- sh -c ": >$1.up; cat $1.end" & cat $1.up; }
        "$0" --mark none; start a; "$0" --mark one; start b; "$0" --mark two
        : >a.end; : >b.end; wait"""
    said = in_own_pids(script, tmp_path).stderr
    assert "no recording of yours" in said and "you have 2 recordings" in said
    assert (len(marks(tmp_path / "a")), marks(tmp_path / "b")) == (1, [])


@pytest.mark.parametrize("name", ["", " ", "x" * 201, "a\nb", "\033[2J", b"\xff"])
def test_a_name_is_short_text(name):
    result = subprocess.run([XCAP, "--mark", name], capture_output=True, text=True)
    assert result.returncode == 2 and "1 to 200 bytes" in result.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_only_its_owner_marks_a_paused_recording(trace):
    with recording(trace, "sh", "-c", "echo connected; echo $XCAP_RECORDING; cat") as xcap:
        env = os.environ | {"XCAP_RECORDING": xcap.stdout.readline().decode().strip()}
        xcap.send_signal(signal.SIGUSR2)
        assert b"paused" in xcap.stderr.readline()
        with open(XCAP) as program:
            fd = program.fileno()
            other = run(
                f"/proc/self/fd/{fd}", "--mark", "x", env=env, user=65534, pass_fds=[fd], status=1
            )
        assert "another user's" in other.stderr
        run("xcap", "--mark", "mine", env=env)
    assert len(marks(trace)) == 1 and "mine" in marks(trace)[0]
    assert "has ended" in run("xcap", "--mark", "late", env=env, status=1).stderr


@pytest.mark.parametrize(
    "listener", [["xev", "-root", "-event", "button"], [sys.executable, "-c", XINPUT_LISTENER]]
)
def test_buttons_4_to_7_are_the_wheel(trace, listener):
    def click(*buttons):
        subprocess.run(["xdotool", *(w for b in buttons for w in ("click", b))], check=True)

    def presses():
        return re.findall(r"event +(?:\w+:)?Button(?:Press|Release) .*", dump(trace))

    with recording(trace, "sh", "-c", 'echo connected; exec "$@" >/dev/null', "sh", *listener) as x:
        wait_until(lambda: click("1") or presses())
        click(*"345678")
        wait_until(lambda: "wheel" in "".join(presses()) and "wheel" not in presses()[-1])
        x.terminate()
    flags = "".join("w" if line.endswith("wheel") else "." for line in presses())
    assert re.fullmatch(r"\.+(w{8}){1,2}\.+", flags)
