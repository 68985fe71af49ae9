"""Where a recording goes, and what it marks."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from recorded import CLIENT, recording, records
from support import BUILD, DATA, wait_until

FILES_MISSING = 10


def requests(trace):
    return len(records(trace, kind="request"))


def marks(trace):
    return [mark.name for mark in records(trace, kind="mark")]


def test_recordings_without_traffic_never_push_out_a_good_trace(record, trace):
    record(CLIENT, "serial", 7)
    for _ in range(3):
        record("false", status=1)
    assert (requests(trace), requests(f"{trace}.old")) == (0, 7)
    record(CLIENT, "serial", 8)
    assert (requests(trace), requests(f"{trace}.old")) == (8, 7)


def test_a_file_that_is_no_trace_is_kept(record, trace):
    trace.write_text("thesis")
    record("true")
    assert Path(f"{trace}.old").read_text() == "thesis"


def test_an_idle_rotation_keeps_its_last_traffic(record, tmp_path):
    record(CLIENT, "serial", 7, options=["--rotate-time", "1h"])
    for _ in range(3):
        record("true", options=["--rotate-time", "1h", "--keep", "1"])
    files = sorted(tmp_path.glob("*.xcap"))
    assert [(file.name, requests(file)) for file in files] == [
        ("trace-000001.xcap", 7),
        ("trace-000004.xcap", 0),
    ]


@pytest.mark.parametrize("options", [(), ("--rotate-time", "1h", "--keep", "2")])
def test_a_second_recording_takes_another_name(record, trace, tmp_path, options):
    record(CLIENT, "serial", 1, options=options)
    with recording(trace, CLIENT, "paused", 2, options=options):
        assert "goes to" in record(CLIENT, "serial", 3, options=options).stderr
        record(CLIENT, "serial", 4, options=options)
    assert sorted(map(requests, tmp_path.glob("trace*"))) == [1, 2, 3, 4]


def test_recordings_that_start_together_are_all_kept(trace, tmp_path):
    words = [BUILD / "xcap", "-qo", trace, "--", CLIENT, "paused"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    started = [subprocess.Popen([*words, str(count)], **pipes) for count in range(1, 7)]
    assert [xcap.stdout.readline() for xcap in started] == [b"connected\n"] * 6
    for xcap in started:
        xcap.communicate()
    assert sorted(map(requests, tmp_path.glob("trace*"))) == [1, 2, 3, 4, 5, 6]


def test_a_symbolic_link_stays_and_its_target_is_written(record, trace, tmp_path):
    (tmp_path / "big").mkdir()
    trace.symlink_to("big/t")
    record(CLIENT, "serial", 1)
    record(CLIENT, "serial", 2)
    record("no-such-program", status=1)
    assert (os.readlink(trace), requests(tmp_path / "big/t")) == ("big/t", 2)


@pytest.mark.parametrize(
    ("given", "missing"), [("123", 0), ("13", 1), ("23", 1), ("12", 1), ("2", 2), ("123123", 0)]
)
def test_missing_files_of_the_first_release_are_noticed(given, missing):
    files = [DATA / "rotation" / f"first-release-00000{number}.xcap" for number in given]
    caveats = records(*files, kind="caveat")
    assert sum(caveat.count for caveat in caveats if caveat.code == FILES_MISSING) == missing


@pytest.mark.parametrize("options", [(), pytest.param(("-i", "lo"), marks=pytest.mark.sniffs)])
@pytest.mark.parametrize("stop", [signal.SIGTSTP, signal.SIGSTOP])
def test_launch_stop_and_exit_are_marked(trace, options, stop):
    with recording(trace, CLIENT, "paused", options=options, process_group=0) as xcap:
        os.killpg(xcap.pid, stop)
        assert os.WIFSTOPPED(os.waitpid(xcap.pid, os.WUNTRACED)[1])
        time.sleep(0.45)
        os.killpg(xcap.pid, signal.SIGCONT)
    assert marks(trace) == ["launch", "stop", "continue", "exit"]
    times = [mark.ns for mark in records(trace, kind="mark")]
    assert times == sorted(times)
    assert times[2] - times[1] >= 0.45e9


def test_a_pause_before_the_first_connection_is_marked(trace):
    script = f'echo connected; read line; "{CLIENT}" serial 5'
    with recording(trace, "sh", "-c", script) as xcap:
        xcap.send_signal(signal.SIGUSR2)
        wait_until(lambda: "pause" in marks(trace))
    assert (marks(trace), requests(trace)) == (["launch", "pause", "exit"], 0)


def test_the_unit_leaves_the_name_of_its_interface_alone():
    """%I would turn br-lan into br/lan."""
    unit = (BUILD / "capture" / "xcap@.service").read_text()
    (command,) = (line for line in unit.splitlines() if line.startswith("ExecStart="))
    assert " -i %i " in command
