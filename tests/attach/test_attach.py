"""xcap -p, on programs whose traffic and waits are known."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from relay.recorded import records
from support import BUILD, analyse, run, wait_until, xvfb

SUBJECT = BUILD / "tests" / "attach" / "subject"
NOBODY = 65534
TIMEOUT = 1
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
ROOT = os.geteuid() == 0 and Path("/proc/self/uid_map").read_text().split()[2] != "1"
needs_root = pytest.mark.skipif(not ROOT, reason="only root can change user")
pytestmark = pytest.mark.skipif(
    YAMA.exists() and int(YAMA.read_text()) > 0 and not os.environ.get("XCAP_ISOLATED"),
    reason="Yama allows it only with the capabilities that scripts/isolated gives",
)


@pytest.fixture(scope="module")
def server():
    with xvfb(*["-listen", "tcp"] * bool(os.environ.get("XCAP_ISOLATED"))) as number:
        yield number


@pytest.fixture(autouse=True)
def desktop(server, monkeypatch):
    monkeypatch.setenv("DISPLAY", f":{server}")
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.xcap"


@contextlib.contextmanager
def started(*command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([str(word) for word in command], **pipes, **options) as process:
        try:
            process.stdout.readline()
            yield process
        except BaseException:
            process.kill()
            raise
    assert process.returncode == 0


def step(process):
    process.stdin.write(b"\n")
    return process.stdout.readline()


@contextlib.contextmanager
def attached(process, *options, stop=signal.SIGINT, **keywords):
    command = [str(word) for word in (BUILD / "xcap", "-p", process.pid, *options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **keywords) as xcap:
        try:
            while b"attached to" not in (line := xcap.stderr.readline()):
                assert b"no X connection yet" in line
            yield xcap
        finally:
            xcap.send_signal(stop)
        xcap.farewell = xcap.stderr.read().decode()
    assert xcap.returncode == (-stop if stop == signal.SIGKILL else 0), xcap.farewell


def record_step(trace, *command, options=()):
    with started(*command) as process, attached(process, "-o", trace, *options):
        step(process)
    return process


def dump(trace):
    return run("xcapanalyse", "--dump", trace).stdout.replace('"', "")


def status(pid, label):
    return re.search(rf"^{label}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


@pytest.mark.parametrize(
    "host", ["", *(pytest.param(host, marks=pytest.mark.sniffs) for host in ("127.0.0.1", "[::1]"))]
)
def test_each_round_trip_is_a_wait_with_its_call_site(host, server, trace, monkeypatch):
    monkeypatch.setenv("DISPLAY", f"{host}:{server}")
    process = record_step(trace, SUBJECT, "serial", 50, options=["--stacks"])
    waits = records(trace, kind="wait")
    assert [w.x_seq for w in waits] == [r.x_seq for r in records(trace, kind="request")]
    assert {(wait.thread, wait.stack_id) for wait in waits} == {(process.pid, 1)}
    assert re.search("function=await_geometry file=subject.c.*function=main", dump(trace))
    client = records(trace, kind="client")[-1]
    assert (client.pid, client.watched, client.display) == (process.pid, 1, server)
    assert analyse(trace)["round_trips"] == 50


def test_a_thread_that_sleeps_while_another_reads_is_the_one_that_waits(trace):
    process = record_step(trace, SUBJECT, "reader", 200)
    assert [wait.thread for wait in records(trace, kind="wait")] == [process.pid] * 200


def test_xlibs_waits_are_for_its_queries(trace):
    record_step(trace, SUBJECT, "xlib", 30)
    queries = [r.x_seq for r in records(trace, kind="request") if r.name == "GetInputFocus"]
    assert [wait.x_seq for wait in records(trace, kind="wait")] == queries and len(queries) == 30


def test_new_threads_each_have_their_waits(trace):
    """One may find that others have sent its query and read the answer, and so never wait."""
    record_step(trace, SUBJECT, "threads", 50)
    threads = [wait.thread for wait in records(trace, kind="wait")]
    assert [25 < threads.count(thread) <= 50 for thread in set(threads)] == [True] * 4


def test_a_new_child_is_recorded_from_its_setup(trace):
    process = record_step(trace, SUBJECT, "child", 20)
    child = records(trace, kind="client")[-1]
    assert (child.connection, child.ancestor) == (2, process.pid)
    assert len(records(trace, kind="wait")) == 20 + 3  # an extension and two atoms


def test_a_child_that_was_connected_already_is_taken_too(trace):
    with started("sh", "-c", f"{SUBJECT} serial 5; true") as shell, attached(shell, "-o", trace):
        step(shell)
    assert len(records(trace, kind="wait")) == 5


def test_a_static_program_has_stacks(server, trace):
    static = SUBJECT.with_name("static")
    record_step(trace, static, f"/tmp/.X11-unix/X{server}", options=["--stacks"])
    assert [wait.stack_id for wait in records(trace, kind="wait")] == [1] * 10
    assert re.search("function=exchange file=static.c.*function=main", dump(trace))
    assert analyse(trace)["round_trips"] == 10


@pytest.mark.parametrize("attempt", range(3))
def test_evenly_spaced_queries_are_paired_from_the_first(attempt, trace):
    with started(SUBJECT, "pipeline") as process, attached(process, "-o", trace):
        wait_until(lambda: len(records(trace, kind="response")) > 100)
    text = dump(trace)
    asked = dict(re.findall(r"> .*GetAtomName .*seq=(\d+) .*atom=(\d)", text))
    told = dict(re.findall(r"< .*GetAtomName .*seq=(\d+) .*(PRIMARY|SECONDARY|ARC)", text))
    names = {"1": "PRIMARY", "2": "SECONDARY", "3": "ARC"}
    assert min(asked, key=int) in told and len(asked) - len(told) <= 8
    assert all(names[asked[x_seq]] == name for x_seq, name in told.items())
    # Replies that come before the program first waits are paired by inference.
    assert "undecoded" not in text and text.count("inferred") <= 8


def test_a_stream_of_round_trips_is_numbered_from_the_first(trace):
    with started(SUBJECT, "stream") as process, attached(process, "-o", trace):
        wait_until(lambda: records(trace, kind="wait"))
    requests, replies = (
        [r.x_seq for r in records(trace, kind=kind) if r.name == "GetGeometry"]
        for kind in ("request", "response")
    )
    assert replies in (requests, requests[:-1])


def test_a_message_that_had_begun_is_passed_over_and_the_next_are_exact(server, trace):
    script = f"""if True:
        import socket
        client = socket.socket(socket.AF_UNIX)
        client.connect("/tmp/.X11-unix/X{server}")
        client.sendall(b"l\\0\\x0b" + bytes(9))
        words = int.from_bytes(client.recv(8, socket.MSG_WAITALL)[6:], "little")
        client.recv(4 * words, socket.MSG_WAITALL)
        client.sendall(b"\\x7f\\0\\x65\\0")  # the header of a long NoOperation
        print(flush=True)
        input()
        client.sendall(bytes(400))
        for _ in range(3):
            client.sendall(b"\\x2b\\0\\1\\0" * 2)
            client.recv(64, socket.MSG_WAITALL)
        print(flush=True)
        open(0).read()"""
    record_step(trace, sys.executable, "-c", script)
    assert re.findall(r"undecoded .*length=(\d+)", dump(trace)) == ["400"]
    requests, replies = ([r.x_seq for r in records(trace, kind=k)] for k in ("request", "response"))
    assert requests == replies and len(replies) == 6
    # Only the very first could have been the reply to an earlier query.
    assert dump(trace).count("inferred") == 1


def test_the_display_names_what_came_before_but_nothing_private(trace):
    record_step(trace, SUBJECT, "names")
    text = dump(trace)
    assert "BIG-REQUESTS:Enable" in text and "inferred" not in text
    assert re.findall(r" atom +atom=\d+ name=(\S+)", text) == ["_NET_WM_NAME"]
    parents = dict(re.findall(r"window=(\w+) parent=(\w+)", text))
    child = re.search(r"DeleteProperty .*window=(\w+)", text)[1]
    assert parents[parents[child]] == re.search(r"screen=1280x1024 root=(\w+)", text)[1]
    assert f"resource_base={int(child, 16) & ~0x1FFFFF:#x}" in text
    assert "uid=" not in text


def test_a_sleep_on_the_connection_is_noted(trace):
    process = record_step(trace, SUBJECT, "sleep", 30)
    (sleep,) = records(trace, kind="sleep")
    assert (sleep.thread, sleep.end) == (process.pid, TIMEOUT) and sleep.length_ns > 25e6


def test_its_own_delay_is_left_out_of_the_clock(trace):
    with started(SUBJECT, "calls", 10000) as process, attached(process, "-o", trace):
        began_ns = time.time_ns()
        step(process)
        took_ns = time.time_ns() - began_ns
    first, last = records(trace, kind="write")
    handling_ns = 2 * 10000 * 500  # the least that its stops can have taken
    assert last.ns - first.ns < took_ns - handling_ns


def test_printing_marks_and_a_pipe(trace, tmp_path):
    options = ["-o", "-", "--print", tmp_path / "lines", "--print-format", "json"]
    with open(trace, "wb") as file, started(SUBJECT, "serial", 3) as process:
        with attached(process, *options, stdout=file) as xcap:
            xcap.send_signal(signal.SIGUSR1)
            assert b"mark set" in xcap.stderr.readline()
            step(process)
    lines = [json.loads(line) for line in (tmp_path / "lines").read_text().splitlines()]
    assert [line["fields"]["width"] for line in lines if line["kind"] == "reply"] == [128] * 3
    kinds = [record.kind for record in records(trace)]
    assert kinds.index("mark") < kinds.index("write")


def test_it_ends_with_the_program(trace):
    with started(SUBJECT, "serial", 1) as process, attached(process, "-o", trace) as xcap:
        process.stdin.close()
        assert xcap.wait(timeout=60) == 0


def test_no_attachment_or_end_of_one_harms_a_busy_program(trace):
    """The subject aborts if it loses a signal, or a call fails or returns early."""
    chance = random.Random(18)
    with started(SUBJECT, "load") as process:
        for stop in [signal.SIGKILL, signal.SIGKILL, signal.SIGINT] * 10:
            with attached(process, "-o", trace, stop=stop):
                time.sleep(chance.uniform(0, 0.02))
            assert status(process.pid, "TracerPid") == "0"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_program_stays_stopped_until_it_is_continued(stop, trace):
    with started(SUBJECT, "serial", 1) as process:
        with attached(process, "-o", trace, stop=stop):
            for _ in range(2):
                process.send_signal(signal.SIGCONT)
                step(process)
                process.send_signal(signal.SIGSTOP)
                assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        wait_until(lambda: status(process.pid, "State") == "T")
        process.send_signal(signal.SIGCONT)
        step(process)


def test_ctrl_z_does_not_stop_it_since_that_would_stop_the_program(trace):
    with started(SUBJECT, "serial", 1) as process, attached(process, "-o", trace) as xcap:
        assert int(status(xcap.pid, "SigIgn"), 16) >> (signal.SIGTSTP - 1) & 1


def test_a_setuid_program_is_let_go_so_that_it_gets_its_privileges(trace, tmp_path):
    plain, privileged = (Path(shutil.copy("/bin/grep", tmp_path / name)) for name in "ab")
    privileged.chmod(0o4755)
    script = 'echo; for grep; do read _; "$grep" TracerPid /proc/self/status; done; read _; true'
    with started("sh", "-c", script, "sh", plain, privileged) as shell:
        with attached(shell, "-o", trace):
            assert step(shell).split()[1] != b"0"
            assert step(shell).split()[1] == b"0"


@pytest.mark.sniffs
def test_another_service_on_a_displays_port_is_left_alone(trace):
    script = """if True:
        import socket
        listener = socket.create_server(("127.0.0.1", 6379))
        sockets = [socket.create_connection(("127.0.0.1", 6379))]
        print(flush=True)
        input()
        sockets.append(socket.create_connection(("127.0.0.1", 6379)))
        for each in sockets:
            each.sendall(b"GET a-private-key")
        print(flush=True)
        open(0).read()"""
    record_step(trace, sys.executable, "-c", script)
    assert not records(trace, kind="client") and not records(trace, kind="write")


@needs_root
def test_under_sudo_it_becomes_the_programs_user(trace):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    with open(SUBJECT) as file:
        command = (f"/proc/self/fd/{file.fileno()}", "serial", 5)
        with started(*command, user=NOBODY, group=NOBODY, pass_fds=[file.fileno()]) as process:
            with attached(process, "-o", trace, env=sudo) as xcap:
                step(process)
                threads = os.listdir(f"/proc/{xcap.pid}/task")
                held = {(status(t, "Uid"), int(status(t, "CapPrm"), 16)) for t in threads}
    assert held == {(str(NOBODY), 0)} and trace.stat().st_uid == NOBODY
    assert len(records(trace, kind="wait")) == 5


@needs_root
def test_another_users_program_is_refused_with_a_remedy(trace):
    with open(BUILD / "xcap") as file, started(SUBJECT, "serial") as process:
        xcap = f"/proc/self/fd/{file.fileno()}"
        result = run(xcap, "-p", process.pid, user=NOBODY, pass_fds=[file.fileno()], status=1)
    assert (
        f"another user's; attach as that user, or use: sudo xcap -p {process.pid}" in result.stderr
    )


def test_a_reader_that_leaves_ends_an_idle_recording_in_silence():
    with started(SUBJECT, "serial") as process:
        command = [BUILD / "xcap", "-q", "-p", str(process.pid), "-o", "-"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, **pipes) as xcap:
            try:
                xcap.stdout.read(1)
                xcap.stdout.close()
                assert (xcap.wait(60), xcap.stderr.read()) == (1, b"")
            finally:
                xcap.kill()


def test_a_refusal_names_its_cause_and_writes_nothing(trace, tmp_path):
    other = tmp_path / "other"
    with started(SUBJECT, "serial") as process, attached(process, "-o", trace) as xcap:
        result = run("xcap", "-p", process.pid, "-o", other, status=1)
        assert f"xcap ({xcap.pid}) is attached to it already" in result.stderr
    assert "no such process" in run("xcap", "-p", 2**31 - 1, "-o", other, status=1).stderr
    assert not other.exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["xterm"], "pgrep NAME"),
        (["0"], "needs a process id"),
        (["2147483646\n2147483647"], "one process id"),
        (["2147483646", "2147483647"], "one process id"),
    ],
)
def test_wrong_usage(words, cause):
    assert cause in run("xcap", "-p", *words, status=2).stderr
