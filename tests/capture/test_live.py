"""xcap -i against a real server, and as a daemon."""

import contextlib
import os
import re
import resource
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import capture.packets as p
import pytest
from relay.recorded import records
from support import BUILD, analyse, run, wait_until, xvfb

pytestmark = pytest.mark.sniffs
NOBODY = 65534
needs_root = pytest.mark.skipif(
    Path("/proc/self/uid_map").read_text().split()[2] == "1" or os.geteuid() != 0,
    reason="only root can change user",
)


@pytest.fixture(scope="module")
def display():
    with xvfb("-listen", "tcp") as number:
        yield number


def over_tcp(display):
    return {**os.environ, "DISPLAY": f"127.0.0.1:{display}"}


class Client(socket.socket):
    """Speaks X itself, so that it sends exactly what a test asks."""

    def __init__(self, display):
        super().__init__()
        self.connect(("127.0.0.1", 6000 + display))
        words = struct.unpack("<6xH", self.ask(b"l\0\x0b" + bytes(9), 8))[0]
        self.recv(4 * words, socket.MSG_WAITALL)

    def ask(self, request, length=32):
        self.sendall(request)
        return self.recv(length, socket.MSG_WAITALL)

    def sync(self, times):
        for _ in range(times):
            self.ask(b"\x2b\0\x01\0")


@contextlib.contextmanager
def sniffing(*options, interface="lo", stop=signal.SIGTERM, status=0, **popen):
    command = [str(word) for word in (BUILD / "xcap", "-i", interface, "-B", "16M", *options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **popen) as process:
        try:
            assert b"listening on " + interface.encode() in process.stderr.readline()
            yield process
        except BaseException:
            process.kill()
            raise
        if stop:
            process.send_signal(stop)
        process.farewell = process.stderr.read().decode()
        assert process.wait() == status, process.farewell


@pytest.mark.parametrize(
    ("interface", "stop"), [("lo", signal.SIGINT), ("lo", signal.SIGHUP), ("any", signal.SIGTERM)]
)
def test_stopping_at_once_loses_nothing(display, interface, stop, tmp_path):
    with sniffing("-o", tmp_path / "t", interface=interface, stop=stop) as xcap:
        with Client(display) as client:
            client.sync(25)
    report = analyse(tmp_path / "t")
    assert (report["replies"], report["dropped_packets"], report["at_least"]) == (25, 0, [])
    assert not any(caveat.count for caveat in records(tmp_path / "t", kind="caveat"))
    assert re.search(r"1 connection, 50 messages, \d+ packets, 0 dropped", xcap.farewell)


def test_a_command_keeps_its_status_and_its_output_stays_out_of_the_trace(display):
    command = ["sh", "-c", "xdpyinfo; exit 7"]
    result = run(
        "xcap", "-i", "lo", "-o", "-", "--", *command, status=7, env=over_tcp(display), text=False
    )
    report = p.report(result.stdout)
    assert b"vendor string" in result.stderr
    assert report["notes"] == {"source": "sniffer", "program": "sh"}
    assert report["round_trips"] > 5 and report["at_least"] == []


def test_drops_are_counted(display, tmp_path):
    with sniffing("-o", tmp_path / "t", "-B", "1M") as xcap, Client(display) as client:
        xcap.send_signal(signal.SIGSTOP)
        client.sendall((b"\x7f\0\0\x40" + bytes(65532)) * 100)
        client.sync(1)
        xcap.send_signal(signal.SIGCONT)
    assert analyse(tmp_path / "t")["dropped_packets"] > 0
    assert "--buffer" in xcap.farewell


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-i", "nosuch0"], "choose from: any, lo"),
        (["-i", "lo", "--filter", "port port"], "pcap-filter"),
        (["-i", "lo", "--ask-display", "127.0.0.1:900"], "cannot connect"),
        (["-i", "lo", "-o", "missing/t"], "cannot write"),
        (["-i", "lo", "-o", "/dev/full"], "No space"),
    ],
)
def test_a_failure_to_start_is_one_message(options, message, tmp_path):
    [line] = run("xcap", *options, status=1, cwd=tmp_path).stderr.splitlines()
    assert message in line
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("mode", [["-i", "lo"], []])
def test_a_command_that_cannot_start_displaces_no_trace(display, mode, tmp_path):
    (tmp_path / "trace.xcap").write_text("precious")
    result = run(
        "xcap", "-q", *mode, "--", "./missing", status=1, cwd=tmp_path, env=over_tcp(display)
    )
    assert "missing" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_without_permission_it_points_to_the_relay(tmp_path):
    powerless = ["--inh-caps=-all", "--ambient-caps=-all", "--securebits=+noroot"]
    command = ["setpriv", *powerless, BUILD / "xcap", "-i", "lo"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1
    assert "sudo" in result.stderr and "xcap -- COMMAND" in result.stderr


def test_a_display_names_the_requests_of_a_client_already_running(display, tmp_path):
    with Client(display) as client:
        major = client.ask(b"\x62\0\x04\0\x06\0\0\0RENDER\0\0")[9]
        with sniffing("-o", tmp_path / "t", "--ask-display", f":{display}"):
            for _ in range(100):
                client.ask(bytes([major, 0, 3, 0]) + bytes(8))
                client.sync(1)
    requests = {words[4] for words in p.records((tmp_path / "t").read_bytes(), "request")}
    assert requests == {"RENDER:QueryVersion", "GetInputFocus"}


def test_signals_mark_pause_and_resume(display, tmp_path):
    with sniffing("-o", tmp_path / "t") as xcap, Client(display) as client:
        for count, number, word in [
            (1, signal.SIGUSR1, b"mark"),
            (10, signal.SIGUSR2, b"paused"),
            (100, signal.SIGUSR2, b"resumed"),
        ]:
            client.sync(count)
            xcap.send_signal(number)
            assert word in xcap.stderr.readline()
        client.sync(1000)
    report = analyse(tmp_path / "t")
    assert (report["replies"], len(report["marks_s"])) == (1011, 1)


@pytest.mark.parametrize("limit", [("--rotate-size", "2K"), ("--rotate-time", "200ms")])
def test_rotated_files_read_alone_and_add_up(display, limit, tmp_path):
    (tmp_path / "t-000004.xcap").write_bytes(b"from an earlier run")
    sent = 0
    with sniffing("-o", tmp_path / "t.xcap", *limit), Client(display) as client:
        while not (tmp_path / "t-000008.xcap").exists():
            client.sync(10)
            sent += 10
    earlier, *files = sorted(tmp_path.iterdir())
    reports = [analyse(file) for file in files]
    assert earlier.read_bytes() == b"from an earlier run"
    assert sum(report["replies"] for report in reports) == sent
    assert sum("GetInputFocus" in report["by_request"] for report in reports) >= 2
    assert {report["dropped_packets"] for report in reports} == {0}


def test_keep_deletes_the_oldest(tmp_path):
    with sniffing("-o", tmp_path / "t", "--rotate-time", "1ms", "--keep", "2"):
        wait_until(lambda: max(os.listdir(tmp_path)) >= "t-000004")
    assert len(os.listdir(tmp_path)) == 2


def test_after_sigkill_the_trace_holds_what_was_flushed(display):
    with sniffing("-o", "-", stdout=subprocess.PIPE, stop=None, status=-signal.SIGKILL) as xcap:
        with Client(display) as client:
            client.sync(25)
            trace = p.read_until(xcap.stdout, lambda report: report["replies"] == 25)
            xcap.kill()
        trace += xcap.stdout.read()
    assert p.report(trace)["replies"] == 25
    assert "cut short" in p.caveats(trace)


@pytest.fixture
def small_disk(tmp_path):
    subprocess.run(["mount", "-n", "-t", "tmpfs", "-o", "size=64k", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "-n", tmp_path], check=True)


def test_a_full_disk_stops_the_capture_and_leaves_a_trace(display, small_disk):
    with sniffing("-o", small_disk / "t", stop=None, status=1) as xcap, Client(display) as client:
        client.sync(25)
        wait_until(lambda: analyse(small_disk / "t")["replies"] == 25)
        while xcap.poll() is None:
            client.sync(100)
    [line] = xcap.farewell.splitlines()
    assert "No space" in line
    assert analyse(small_disk / "t")["replies"] >= 25


def test_a_failure_to_record_does_not_harm_the_command(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    command = ["-i", "lo", "--", "echo", "unharmed"]
    result = run("xcap", *command, status=1, cwd=tmp_path, preexec_fn=limit_files)
    assert result.stdout == "unharmed\n" and "too large" in result.stderr


def status_of(text):
    return {line.split(":")[0]: line.split()[1:] for line in text.splitlines()}


def test_no_capability_outlasts_the_opening(tmp_path):
    with sniffing("-o", tmp_path / "t", "--rotate-time", "1h") as xcap:
        threads = [
            status_of(file.read_text()) for file in Path(f"/proc/{xcap.pid}").glob("task/*/status")
        ]
    sets = ("CapInh", "CapPrm", "CapEff", "CapAmb")
    assert {thread[name][0] for thread in threads for name in sets} == {"0" * 16}


def test_the_command_inherits_no_socket_priority_or_capability(tmp_path):
    script = "cat /proc/self/status; echo nice: $(nice); echo files: $(readlink /proc/$$/fd/*)"
    result = run("xcap", "-i", "lo", "--", "sh", "-c", script, cwd=tmp_path, input="")
    status = status_of(result.stdout)
    assert status["CapAmb"] == status["CapInh"] == ["0" * 16]
    assert status["nice"] == [str(os.nice(0))]
    assert all(file.startswith("pipe:") for file in status["files"])


UNKNOWN = 2**32 - 1


@contextlib.contextmanager
def socket_of(uid):
    """Sockets made here belong to that user."""
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def share_with_a_child_of_lower_id(display, trace):
    """It runs in a PID namespace of its own, where it can choose its child's id."""
    with Client(display) as client:
        Path("/proc/sys/kernel/ns_last_pid").write_text("10")
        if not os.fork():
            signal.pause()
        with sniffing("-o", trace):
            client.sync(200)
            wait_until(lambda: records(trace, kind="client"))
    assert [each.pid for each in records(trace, kind="client")] == [os.getpid()]


def test_a_socket_is_the_parents_when_process_ids_have_wrapped(display, tmp_path):
    call = f"t.share_with_a_child_of_lower_id({display}, t.Path({str(tmp_path / 't')!r}))"
    script = 'echo 500 >/proc/sys/kernel/ns_last_pid && "$@"; exit $?'
    command = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh"]
    command += [sys.executable, "-c", f"import capture.test_live as t; {call}"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(command, env=env, check=True, timeout=60)


def test_a_trace_of_ones_own_programs_names_them_but_no_user(display, tmp_path):
    trace = tmp_path / "t"
    with Client(display) as earlier, sniffing("-o", trace):
        earlier.sync(200)
        wait_until(lambda: records(trace, kind="client"))
    (client,) = records(trace, kind="client")
    assert (client.pid, client.uid, client.display) == (os.getpid(), UNKNOWN, display)
    assert client.program == Path("/proc/self/comm").read_text().strip()


@needs_root
def test_another_users_program_is_named_in_each_file_of_a_rotation(display, tmp_path):
    with sniffing("-o", tmp_path / "t", "--rotate-time", "300ms"):
        Client(display).close()
        with Client(display):
            script = f"exec 3<>/dev/tcp/127.0.0.1/{6000 + display}; head -c 12 >&3; exec cat"
            with subprocess.Popen(
                ["bash", "-c", script], stdin=subprocess.PIPE, user=NOBODY
            ) as other:
                other.stdin.write(b"l\0\x0b" + bytes(9))
                other.stdin.flush()

                def files_with_both():
                    found = (
                        records(file, kind="client")
                        for file in tmp_path.iterdir()
                        if file.stat().st_size > 16
                    )
                    return [{(c.recorded_id, c.uid, c.pid) for c in f} for f in found].count(
                        {(2, 0, os.getpid()), (3, NOBODY, other.pid)}
                    )

                wait_until(lambda: files_with_both() >= 2)


@needs_root
def test_a_client_that_has_gone_is_taken_for_its_private_displays_user(tmp_path):
    with socket_of(NOBODY):
        listener = socket.create_server(("127.0.0.1", 6900))
    with listener, sniffing("-o", tmp_path / "t") as xcap:
        xcap.send_signal(signal.SIGSTOP)
        with socket.create_connection(("127.0.0.1", 6900)) as client:
            client.sendall(b"l\0\x0b" + bytes(9))
        xcap.send_signal(signal.SIGCONT)
    (client,) = records(tmp_path / "t", kind="client")
    assert (client.pid, client.uid, client.display) == (0, NOBODY, 900)


@needs_root
def test_under_sudo_files_and_command_are_the_invoking_users(tmp_path):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    script = "cat /proc/self/status; until [ -e t-000002 ]; do sleep 0.05; done"
    options = ["-o", tmp_path / "t", "--rotate-time", "1ms", "--", "sh", "-c", script]
    tmp_path.chmod(0o755)
    result = run("xcap", "-i", "lo", *options, env=sudo, cwd=tmp_path, input="")
    status = status_of(result.stdout)
    assert status["Uid"] == status["Gid"] == [str(NOBODY)] * 4
    assert status["CapPrm"] == ["0" * 16] and "0" not in status["Groups"]
    assert {file.stat().st_uid for file in tmp_path.iterdir()} == {NOBODY}


@needs_root
def test_root_runs_a_program_in_another_users_private_folder(tmp_path):
    (tmp_path / "program").symlink_to("/bin/true")
    os.chown(tmp_path, NOBODY, NOBODY)
    tmp_path.chmod(0o700)
    environment = {name: value for name, value in os.environ.items() if name != "SUDO_UID"}
    run("xcap", "-i", "lo", "--", "./program", cwd=tmp_path, env=environment)
    assert analyse(tmp_path / "trace.xcap")["program"] == "program"
