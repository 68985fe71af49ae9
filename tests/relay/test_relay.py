"""Recording a command through the relay."""

import fcntl
import json
import os
import resource
import select
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from recorded import CLIENT, RAW, recording
from support import BUILD, analyse, run

NOBODY = 65534


def test_counts_round_trips_and_claims_no_windows(record, trace):
    record(CLIENT, "serial", 40)
    report = analyse(trace)
    assert (report["requests"], report["replies"], report["round_trips"]) == (40, 40, 41)
    assert report["connections"][0]["request"]["window_closed_s"] is None


def test_connections_bear_the_program_and_its_pid(record, trace):
    pid = record("sh", "-c", f'echo $$; exec "{CLIENT}" serial').stdout
    (connection,) = analyse(trace)["connections"]
    assert (connection["program"], connection["pid"]) == ("client", int(pid))


@pytest.mark.sniffs
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "tcp/localhost", "unix"])
def test_presents_the_cookie_however_the_display_is_named(record, trace, server, monkeypatch, host):
    monkeypatch.setenv("DISPLAY", f"{host}:{server}.0")
    record(CLIENT, "serial", 5)
    assert analyse(trace)["round_trips"] == 6


def test_a_stray_cookie_for_the_private_display_is_replaced(record, authorise):
    authorise(("", b"z" * 16))
    record(CLIENT, "serial")


def test_a_clients_own_cookie_is_not_promoted(record):
    assert record(*RAW, "own_cookie").stdout == "refused\n"


def test_without_a_cookie_the_servers_refusal_reaches_the_client(record, monkeypatch):
    monkeypatch.setenv("XAUTHORITY", "/nonexistent")
    assert "Authorization required" in record(CLIENT, "serial", status=3).stderr


@pytest.mark.parametrize("scenario", ["trickle", "half_close"])
def test_unusual_clients_are_served(record, trace, scenario):
    record(*RAW, scenario)
    assert analyse(trace)["replies"] == 1


def test_many_connections_at_once(record, trace):
    record(*RAW, "crowd", 200)
    assert len(analyse(trace)["connections"]) == 200


def test_clients_beyond_the_descriptor_limit_are_refused(record):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (63, 63))

    result = record(*RAW, "excess", 50, preexec_fn=limit_descriptors)
    assert 15 <= int(result.stdout) < 32
    assert result.stderr.count("raise ulimit -n") == 1


def test_a_close_reaches_a_server_that_resets_before_the_next_connection(record, monkeypatch):
    words = ["Xvfb", "-displayfd", "1", "-screen", "0", "64x64x24", "-extension", "GLX"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            assert record(CLIENT, "reopen", 20).stdout == "0\n"
        finally:
            server.terminate()


@pytest.mark.parametrize("form", ["{}", "{}.0", "unix:{}"])
def test_the_display_may_be_a_sockets_path(record, trace, server, monkeypatch, form):
    monkeypatch.setenv("DISPLAY", form.format(f"/tmp/.X11-unix/X{server}"))
    record(CLIENT, "serial", 5)
    assert analyse(trace)["replies"] == 5


def test_back_pressure_is_block_send(record, trace):
    record(*RAW, "grabbed", 64)
    report = analyse(trace)
    assert report["by_request"]["NoOperation"]["bytes"] == 64 * 65536
    assert report["connections"][1]["request"]["block_send_s"] > 0.2


def test_shared_memory_gets_the_error_that_a_remote_client_gets(record):
    assert record(CLIENT, "share").stdout == "sysv error 1\nsent error 1\nreceived error 1\n"


def test_local_passes_descriptors_both_ways(record):
    result = record(CLIENT, "share", options=["--local"])
    assert result.stdout == "sysv shared\nsent shared\nreceived shared\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")
def test_another_user_is_refused(record):
    assert record(*RAW, "as_user", 0).stdout == "answered\nanswered\n"
    result = record(*RAW, "as_user", NOBODY)
    assert result.stdout == "refused\nrefused\n"
    assert f"refused a connection from user {NOBODY}" in result.stderr


@pytest.mark.sniffs
def test_opens_no_port_and_leaves_no_socket(record):
    def listening(table):
        return [line.split()[1] for line in table.splitlines() if " 0A " in line]

    tables = ["/proc/net/tcp", "/proc/net/tcp6"]
    before = os.listdir("/tmp/.X11-unix")
    during = record("cat", *tables).stdout
    assert listening(during) == listening("".join(Path(path).read_text() for path in tables))
    assert os.listdir("/tmp/.X11-unix") == before


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill -KILL $$", 137)])
def test_returns_the_commands_status(record, script, status):
    record("sh", "-c", script, status=status)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_passes_signals_on_and_keeps_the_trace(trace, number):
    if number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("the tests run under nohup")
    with recording(trace, CLIENT, "paused") as xcap:
        xcap.send_signal(number)
        assert xcap.wait() == 128 + number
    assert analyse(trace)["round_trips"] == 1


def test_a_signal_that_ends_only_a_wrapper_script_ends_the_recording(trace):
    with recording(trace, "sh", "-c", f'"{CLIENT}" paused; true') as xcap:
        xcap.terminate()
        assert xcap.wait(timeout=60) == 128 + signal.SIGTERM


def test_stays_for_an_application_that_the_command_only_launched(trace):
    script = f'exec 3<&0; (sleep 0.1; "{CLIENT}" paused 9 <&3) &'
    with recording(trace, "sh", "-c", script) as xcap:
        assert b"client is still running" in xcap.stderr.readline()
        xcap.stdin.close()
        assert xcap.wait() == 0
    assert analyse(trace)["replies"] == 9


@pytest.mark.parametrize("rest", ["", "wait"])
def test_a_hang_up_leaves_a_detached_program_its_display(trace, rest):
    script = f'exec 3<&0; setsid "{CLIENT}" paused 9 <&3 & {rest}'
    with recording(trace, "sh", "-c", script, process_group=0) as xcap:
        xcap.stderr.close()
        os.killpg(xcap.pid, signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            xcap.wait(timeout=1.2 if rest else 0.2)
    assert analyse(trace)["replies"] == 9


def test_does_not_stay_for_a_desktop_service(trace, tmp_path):
    service = tmp_path / "dbus-launch"
    service.symlink_to(CLIENT)
    script = f'exec 3<&0; {{ "{service}" paused <&3 & }} | head -n 1'
    with recording(trace, "sh", "-c", script) as xcap:
        assert xcap.wait(timeout=60) == 0


def test_a_failure_to_write_spares_the_application(record):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    script = f'"{CLIENT}" serial 3000 && sleep 0.4 && "{CLIENT}" serial 10 && echo survived'
    result = record(
        "sh", "-c", script, options=["--no-holds"], status=None, preexec_fn=limit_file_size
    )
    assert result.stdout == "survived\n"
    assert "trace.xcap" in result.stderr


def test_a_reader_that_pauses_holds_up_nothing():
    script = f'"{CLIENT}" serial 20000 && sleep 0.3 && "{CLIENT}" serial 10 && echo survived'
    read_end, write_end = os.pipe()
    fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, 4096)
    command = [BUILD / "xcap", "-o", "-", "--", "sh", "-c", script]
    with (
        subprocess.Popen(command, stdout=write_end, stderr=subprocess.PIPE) as xcap,
        open(read_end, "rb") as pipe,
    ):
        os.close(write_end)
        assert select.select([xcap.stderr], [], [], 60)[0]
        assert xcap.stderr.readline() == b"survived\n"
        trace = pipe.read()
        assert xcap.wait() == 0
    assert len(trace) > 4096
    assert (
        json.loads(run("xcapanalyse", "--json", "-", input=trace, text=False).stdout)["replies"]
        == 20010
    )


def test_a_reader_that_leaves_is_a_failure():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [BUILD / "xcap", "-o", "-", "--", CLIENT, "serial"]
    result = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (result.returncode, result.stderr.count(b"is not recorded")) == (1, 1)


def test_steers_toolkits_from_wayland(record, monkeypatch):
    for name in ("WAYLAND_DISPLAY", "GDK_BACKEND", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE"):
        monkeypatch.setenv(name, "wayland")
    output = record("env").stdout.splitlines()
    assert {"GDK_BACKEND=x11", "QT_QPA_PLATFORM=xcb", "XDG_SESSION_TYPE=x11"} <= set(output)
    assert {"WAYLAND_DISPLAY=wayland-none", "DISABLE_WAYLAND=1"} <= set(output)


def test_names_no_wayland_socket_unless_one_could_be_found(record, monkeypatch, tmp_path):
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    assert "WAYLAND_DISPLAY" not in record("env").stdout
    with socket.socket(socket.AF_UNIX) as compositor:
        compositor.bind(str(tmp_path / "wayland-0"))
        assert "WAYLAND_DISPLAY=wayland-none" in record("env").stdout


def test_explains_a_command_that_never_connects(record):
    assert "already running" in record("true").stderr


@pytest.mark.parametrize(
    ("display", "message"),
    [
        ("", "DISPLAY is not set"),
        ("/no/such/socket", "No such file"),
        ("nonsense", "is not like :0"),
        pytest.param(":1999", "cannot reach display :1999", marks=pytest.mark.sniffs),
    ],
)
def test_a_bad_display_is_named_before_the_command_runs(record, monkeypatch, display, message):
    monkeypatch.setenv("DISPLAY", display)
    result = record("echo", "ran", status=1)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_missing_command_is_named(record):
    assert "cannot run no-such-program" in record("no-such-program", status=1).stderr


@pytest.mark.sniffs
def test_tk_is_recorded_as_a_sniffer_sees_it(record, trace, server, monkeypatch):
    def figures(options):
        record("wish", options=options, input="wm withdraw .; button .b; update; exit\n")
        report = analyse(trace)
        return report["round_trips"], sum(row["bytes"] for row in report["by_request"].values())

    relayed = figures([])
    monkeypatch.setenv("DISPLAY", f"localhost:{server}")
    assert relayed == pytest.approx(figures(["-i", "lo"]), rel=0.05)
