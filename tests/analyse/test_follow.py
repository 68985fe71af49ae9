"""xcapanalyse --follow, on pipes, growing files, rotations and terminals."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import pytest
from support import BUILD, DATA, analyse, run, xvfb

HOSTILE = 'a\033]0;x\a"\n\tb%s'


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rotation")
    run("tests/analyse/users", folder / "r.xcap", 2, 120, 40, HOSTILE)
    return sorted(folder.iterdir())


@contextlib.contextmanager
def following(*args, **options):
    options.setdefault("stdout", subprocess.PIPE)
    command = ["timeout", "--foreground", "60", BUILD / "xcapanalyse", "--follow", *args]
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def first(process, test):
    return next(sample for sample in map(json.loads, process.stdout) if test(sample))


def last(process):
    sample = json.loads(process.stdout.readlines()[-1])
    assert process.wait() == 0
    return sample


def test_a_pipe_is_shown_before_it_ends(pieces):
    with following("--json", "-", stdin=subprocess.PIPE) as view:
        view.stdin.write(pieces[0].read_bytes())
        view.stdin.flush()
        worst = first(view, lambda sample: sample["groups"])["groups"][0]
        assert (worst["name"], worst["uid"], worst["display"]) == ("editor", 61001, 11)
        assert worst["rtt_s"] == pytest.approx(0.02, abs=1e-3)
        assert (worst["round_trips"], worst["recent"]["round_trips"]) == (81, 20)
        assert "GetGeometry" in worst["cause"]
        view.stdin.write(b"".join(path.read_bytes() for path in pieces[1:]))
        view.stdin.close()
        assert last(view)["round_trips"] == analyse(*pieces)["round_trips"]


def test_a_rotation_is_followed_from_its_newest_file_on(pieces, tmp_path):
    (tmp_path / pieces[0].name).write_bytes(pieces[0].read_bytes())
    growing = tmp_path / pieces[1].name
    growing.write_bytes(pieces[1].read_bytes()[:-7])
    with following("--json", tmp_path / "r.xcap") as view:
        first(view, lambda sample: True)
        (tmp_path / "next").write_bytes(pieces[2].read_bytes())
        with growing.open("ab") as file:
            file.write(pieces[1].read_bytes()[-7:])
        (tmp_path / "next").rename(tmp_path / pieces[2].name)
        sample = last(view)
    assert sample["round_trips"] == analyse(*pieces[1:])["round_trips"]
    assert sample["caveats"] == []


def test_a_real_recording_with_its_actions_until_the_recorder_is_killed(tmp_path):
    script = f"{BUILD}/tests/analyse/habits keys bad; read line"
    command = [BUILD / "xcap", "-q", "-o", tmp_path / "t.xcap", "--", "sh", "-c", script]
    with xvfb() as display:
        environment = {**os.environ, "DISPLAY": f":{display}"}
        with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE) as xcap:
            while not (tmp_path / "t.xcap").exists():
                assert xcap.poll() is None
            with following("--json", tmp_path / "t.xcap") as view:
                sample = first(view, lambda sample: sample["actions"])
                assert sample["actions"][0]["input"] == "key"
                assert sample["groups"][0]["name"] == "habits"
                xcap.send_signal(signal.SIGKILL)
                assert "cut short" in last(view)["caveats"][0]


def test_lines_and_json_keep_a_name_as_text(pieces):
    with following("-", stdin=subprocess.PIPE) as view:
        view.stdin.write(pieces[0].read_bytes())
        view.stdin.flush()
        lines = [view.stdout.readline().decode() for _ in range(2)]
    assert "editor, pid 1003, user 61001: in 10 s" in lines[0]
    assert 'a\\x1b]0;x\\x07"\\x0a\\x09b%s, pid 1001' in lines[1]
    with following("--json", *pieces) as view:
        assert all(group["name"].isprintable() for group in last(view)["groups"])


def test_a_terminal_is_redrawn_and_restored(pieces, tmp_path):
    ours, theirs = pty.openpty()

    def take_terminal():
        os.setsid()
        os.close(os.open(os.ttyname(1), os.O_RDWR))

    # ncurses never frees its search path.
    (tmp_path / "leaks").write_text("leak:_nc_first_db\n")
    env = {**os.environ, "TERM": "xterm", "LSAN_OPTIONS": f"suppressions={tmp_path}/leaks"}
    options = {"env": env, "preexec_fn": take_terminal}
    with following("-", stdin=subprocess.PIPE, stdout=theirs, **options) as view:
        os.close(theirs)
        view.stdin.write(pieces[0].read_bytes())
        view.stdin.flush()
        shown = b""
        while b"GetGeometry" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"q")
        while b"\033[?1049l" not in shown:
            shown += os.read(ours, 4096)
        assert view.wait() == 0
    os.close(ours)
    assert b"\033[?1049h" in shown and b"\033]0;x" not in shown


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ([DATA / "apps" / "xterm-rtt100.pcap.gz"], 1, "xcap -r"),
        (["-"], 1, "nothing was recorded"),
        ([DATA], 1, "directory"),
        (["--dump", "-"], 2, "only with --json"),
    ],
)
def test_what_cannot_be_followed(options, status, words):
    result = run("xcapanalyse", "--follow", *options, status=status, input="")
    assert words in result.stderr and not result.stdout
