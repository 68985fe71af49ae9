"""xcaplab run. It makes its own namespaces, so nothing here touches the machine's network."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import BUILD, analyse, run, xvfb

pytestmark = pytest.mark.usefixtures("laboratory")

CLIENT = BUILD / "tests/lab/lab-client"
NO_GLX = "--server-args=-extension GLX"  # the server then starts in half the time
MIB = 1 << 20
PATTERNS = BUILD / "tests/clients"


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "lab.xcap"


def measure(trace, link, *args, **options):
    words = ["run", "--json", "-o", trace, "--link", link, NO_GLX, *args]
    return json.loads(run("xcaplab", *words, **options).stdout)


def shell_words(trace, script, *args):
    """The script gets the test client as its $0."""
    link = "rtt=1ms,rate=100Mbit"
    return ["run", "-o", trace, "--link", link, NO_GLX, *args, "--", "sh", "-c", script, CLIENT]


def shell(trace, script, *args, **options):
    words = shell_words(trace, script, *args)
    return run("xcaplab", *words, **options)


@contextlib.contextmanager
def started(trace, script, *args):
    """Yields xcaplab once the script has printed a line."""
    words = shell_words(trace, script, *args)
    with subprocess.Popen([BUILD / "xcaplab", *words], stdout=subprocess.PIPE, text=True) as lab:
        try:
            assert lab.stdout.readline()
            yield lab
        finally:
            lab.kill()


def descendants(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield int(child)
            yield from descendants(child)


def test_every_round_trip_pays_the_delay(trace):
    result = measure(trace, "rtt=30ms,rate=100Mbit", "--", CLIENT, "sync", 5)
    assert (result["ended"], result["status"], result["round_trips"]) == ("exit", 0, 6)
    assert result["duration_s"] >= 7 * 0.03  # with TCP's handshake
    assert result["achieved_rtt_s"] >= 0.03
    assert result["screen_s"] is None
    assert analyse(trace)["duration_s"] == pytest.approx(result["duration_s"], abs=1e-5)


def test_the_trace_says_how_it_was_made(trace):
    script = f"{CLIENT} sync 1; ip route"
    words = ["--link", "RTT=2 ms, rate=8Mbit/s", "--congestion", "reno", "--", "sh", "-c", script]
    path = os.environ["PATH"] + ":/usr/sbin"
    output = run("xcaplab", "run", "-o", trace, *words, env={**os.environ, "PATH": path}).stdout
    assert "congctl reno" in output
    notes = analyse(trace)["notes"]
    assert (notes["link"], notes["via"]) == ("rtt=2ms,rate=8Mbit", "raw")
    assert notes["congestion"] == "reno"
    assert float(notes["achieved_rtt_s"]) >= 0.002


def test_the_rate_counts_ip_bytes(trace):
    result = measure(trace, "rtt=0ms,rate=20Mbit", "--", CLIENT, "upload", 1)
    assert result["link_bytes_to_server"] >= MIB * 1500 / 1448
    assert result["duration_s"] >= MIB * 1500 / 1448 * 8 / 20e6
    assert MIB < result["x_bytes"] < result["link_bytes"]
    assert result["lost_packets"] == 0


@pytest.mark.parametrize(
    ("setting", "segment", "headers"),
    [("mtu=1280", 1228, 52), ("mtu=9000", 8948, 52), ("mtu=1420,ip=6", 1348, 72)],
)
def test_packets_have_the_size_of_the_link(trace, setting, segment, headers):
    result = measure(trace, f"rtt=0ms,rate=100Mbit,{setting}", "--", CLIENT, "upload", 1)
    dump = run("xcapanalyse", "--dump", trace).stdout
    lengths = list(map(int, re.findall(r"> packet .*length=(\d+)", dump)))
    assert max(lengths) == segment
    # The dump has each packet that TCP sent again, as the link does.
    overhead = result["link_bytes_to_server"] - sum(lengths)
    assert overhead / len(lengths) == pytest.approx(headers, rel=0.05)


@pytest.mark.parametrize("via", ["SSH", "vnc"])
def test_a_link_may_name_its_transport(trace, via):
    result = measure(
        trace, f"via = {via}, rtt=1ms,ip=6", "--", PATTERNS / "socket-client", "serial", 3
    )
    assert (result["link"], result["via"]) == ("rtt=1ms,ip=6", via.lower())
    assert result["requests"] == 3


def test_ssh_sets_the_display_as_sshd_does(trace):
    assert shell(trace, "echo $DISPLAY", "--via", "ssh").stdout.startswith("localhost:10\n")


def test_ssh_answers_shared_memory_as_the_raw_link_does(trace):
    def answers(via):
        return shell(trace, '"$0" share 0', "--via", via).stdout.partition("Link")[0]

    raw = answers("raw")
    assert raw.startswith("MIT-SHM 0: 0\nMIT-SHM 1: 1\nMIT-SHM 2: 1\n")  # 1 is the error Request
    assert answers("ssh") == answers("ssh-compressed") == raw


def test_the_command_is_kept_off_wayland(trace):
    environment = {**os.environ, "WAYLAND_DISPLAY": "wayland-0", "SDL_VIDEODRIVER": "wayland"}
    output = shell(trace, "echo $WAYLAND_DISPLAY $SDL_VIDEODRIVER", env=environment).stdout
    assert output.startswith("wayland-none x11\n")


def test_the_viewer_needs_nothing_that_tigervnc_1_16_lacks(trace, tmp_path):
    viewer = tmp_path / "vncviewer"
    viewer.write_text(f"""#!/bin/sh
        case "$*" in *MenuKey*) exit 1;; esac
        {shutil.which("vncviewer")} "$@" 2>&1 | grep --line-buffered -v "Using pixel format"
    """)
    viewer.chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = shell(trace, '"$0" sync 0; sleep 1', "--via", "vnc", "--json", env=environment)
    assert json.loads(result.stdout)["screen_s"] is None  # no hint about the menu fades in


def test_a_window_allows_so_much_for_each_round_trip(trace):
    result = measure(trace, "rtt=3ms,rate=100Mbit,window=8K", "--", CLIENT, "upload", 1)
    assert result["duration_s"] >= MIB / 8192 * 0.003


@pytest.mark.parametrize(
    "link", ["rtt=1ms,rate=100Mbit,loss=2%,seed=3", "rtt=1ms,rate=50Mbit,queue=6K"]
)
def test_tcp_recovers_what_the_link_loses(trace, link):
    result = measure(trace, link, "--", CLIENT, "upload", 1)
    assert result["lost_packets"] > 0
    assert analyse(trace)["by_request"]["PutImage"]["count"] == 1


def test_a_blinking_cursor_counts_as_settled(trace):
    result = measure(trace, "rtt=20ms,rate=100Mbit", "--settle", "1.5s", "--", CLIENT, "blink", 10)
    assert (result["ended"], result["status"]) == ("settled", 0)
    assert analyse(trace)["by_request"]["PolyFillRectangle"]["count"] >= 2
    assert 12 * 0.02 <= result["screen_s"] < result["duration_s"] - 0.4


def test_a_picture_that_is_painted_for_ever_counts_as_settled(trace):
    words = ["--settle", "0.3s", "--timeout", "30s", "--", CLIENT, "repaint", 10]
    result = measure(trace, "rtt=20ms,rate=100Mbit", *words)
    assert (result["ended"], result["status"]) == ("settled", 0)
    assert 12 * 0.02 <= result["screen_s"] < result["duration_s"] - 0.5


def test_what_a_settled_command_sends_as_it_quits_is_left_out(trace):
    script = """trap '"$0" sync 7; exit' TERM; "$0" blink 0 & wait"""
    result = shell(trace, script, "--settle", "0.2s", "--json")
    assert json.loads(result.stdout)["round_trips"] == 2
    assert len(re.findall(r"^0\.\d+$", result.stderr, re.MULTILINE)) == 7


def test_the_screen_is_watched_under_the_pointer(trace):
    script = 'xsetroot -cursor_name watch -solid red; "$0" sync 20; xsetroot -solid blue'
    result = json.loads(shell(trace, script, "--json").stdout)
    assert result["screen_s"] > analyse(trace)["connections"][2]["begin_s"]


@pytest.mark.parametrize("colour, counts", [("#8a7680", False), ("#8080c0", True)])
def test_only_a_visible_change_counts(trace, colour, counts):
    script = f'xsetroot -solid "#808080"; "$0" sync 200; xsetroot -solid "{colour}"'
    result = json.loads(shell(trace, script, "--json").stdout)
    assert (result["screen_s"] > analyse(trace)["connections"][2]["begin_s"]) == counts


def test_each_run_compiles_its_keymap_in_a_folder_of_its_own(trace):
    inside = shell(trace, '"$0" sync 0; test -w /var/lib/xkb && stat -c %d /var/lib/xkb')
    assert int(inside.stdout.split()[0]) != os.stat("/var/lib/xkb").st_dev


def test_a_long_chain_of_waits_is_not_settled(trace):
    script = '"$0" blink 0 & "$0" sync 150 >/dev/null; exit 7'
    words = ["--settle", "1s", "--", "sh", "-c", script, CLIENT]
    result = measure(trace, "rtt=10ms,rate=100Mbit", *words, status=7)
    assert result["ended"] == "exit"


@pytest.mark.parametrize("via", ["ssh", "nx", "vnc", "vnc-ssh-compressed", "vnc-over-x"])
def test_every_transport_brings_the_picture(trace, via):
    words = ["--via", via, "--screen", "640x600", "--settle", "0.3s", "--", CLIENT, "blink", 3]
    result = measure(trace, "rtt=2ms,rate=100Mbit", *words)
    assert (result["via"], result["ended"]) == (via, "settled")
    assert result["screen_s"] > 0
    assert result["link_bytes"] > 0
    assert len(analyse(trace)["connections"]) == 1


def test_compression_shrinks_the_link_bytes_alone(trace):
    plain, compressed = (
        measure(trace, "rtt=0ms,rate=100Mbit", "--via", via, "--", CLIENT, "upload", 1)
        for via in ("ssh", "ssh-compressed")
    )
    assert plain["x_bytes"] == compressed["x_bytes"]
    assert compressed["link_bytes"] * 10 < MIB < plain["link_bytes"]


def test_xterm_runs_its_shell_under_a_window_manager(trace, tmp_path):
    script = f"xterm -e sh -c 'xprop -root _NET_SUPPORTING_WM_CHECK >{tmp_path}/seen'"
    shell(trace, script, "--wm", "openbox")
    assert "window id" in (tmp_path / "seen").read_text()


def test_the_server_takes_arguments(trace):
    output = shell(trace, "xdpyinfo", "--screen", "800x600", "--server-args", "-dpi 123").stdout
    assert "800x600 pixels" in output
    assert "123x123 dots" in output


def test_a_server_that_fails_is_quoted(trace):
    result = shell(trace, "true", "--server-args=-nonsense", status=1)
    assert "Xvfb ended" in result.stderr
    assert "-nonsense" in result.stderr


def test_the_preloaded_library_reports_without_stacks(trace):
    measure(trace, "rtt=1ms,rate=100Mbit", "--", PATTERNS / "xcb-client", "never-waits", 20)
    assert analyse(trace)["connections"][0]["pid"]  # a sniffer alone cannot know it


def test_stacks_name_the_waiting_function(trace):
    measure(trace, "rtt=1ms,rate=100Mbit", "--stacks", "--", CLIENT, "sync", 3)
    stack = analyse(trace)["call_sites"][0]["stack"]
    assert "sync_serially" in [frame["function"] for frame in stack]


def test_stacks_made_while_quitting_are_named_too(trace):
    script = """trap '"$0" sync 3; exit' TERM; "$0" blink 0 & wait"""
    assert "no names" not in shell(trace, script, "--settle", "0.2s", "--stacks").stderr


def test_the_command_is_the_user_without_capabilities(trace, tmp_path):
    script = 'read -r word; echo "$word $KEPT $(id -u) $PWD"; grep ^Cap /proc/self/status; exit 3'
    environment = {**os.environ, "KEPT": "kept"}
    result = shell(trace, script, input="typed\n", cwd=tmp_path, env=environment, status=3)
    assert f"typed kept {os.getuid()} {tmp_path}\n" in result.stdout
    for kind in ("Inh", "Prm", "Eff", "Amb"):
        assert f"Cap{kind}:\t0000000000000000" in result.stdout
    assert "no X connection" in result.stderr
    assert "Unix socket" not in result.stderr


def test_helpers_leave_the_home_folder_alone(trace, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    environment = {**os.environ, "HOME": str(home)}
    shell(trace, '"$0" sync 1', "--via", "vnc-ssh", "--wm", "openbox", env=environment)
    assert not list(home.iterdir())


def test_the_timeout_ends_even_a_stubborn_command(trace):
    script = 'trap "" TERM; "$0" sync 1; sleep 600'
    assert "timeout" in shell(trace, script, "--timeout", "1", status=124).stdout
    assert "cut short" not in run("xcapanalyse", trace).stdout


def test_an_interrupted_run_keeps_its_trace(trace):
    with started(trace, '"$0" sync 1; sleep 600') as lab:
        lab.send_signal(signal.SIGINT)
        assert lab.wait(60) == 128 + signal.SIGINT
    assert analyse(trace)["round_trips"] == 2


def test_an_interrupted_start_up_gives_the_status_of_the_signal(trace, tmp_path):
    ready = tmp_path / "ready"
    os.mkfifo(ready)
    words = shell_words(trace, "true", "--wm", f"sh -c 'echo >{ready}; sleep 600'")
    with subprocess.Popen([BUILD / "xcaplab", *words], process_group=0) as lab:
        ready.read_text()
        lab.send_signal(signal.SIGUSR1)
        os.killpg(lab.pid, signal.SIGINT)
        assert lab.wait(60) == 128 + signal.SIGINT


def marks(trace):
    dump = run("xcapanalyse", "--dump", trace, status=None).stdout
    return re.findall(r" - (mark|pause|resume)\b", dump)


def signalled(trace, number, script):
    """Sends the signal after the script's first line, and ends it once the trace has the mark."""
    words = shell_words(trace, script)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([BUILD / "xcaplab", *words], **pipes) as lab:
        try:
            lab.stdout.readline()
            # As pkill would: the sandbox's first process has the same name.
            for pid in (lab.pid, next(descendants(lab.pid))):
                os.kill(pid, number)
            deadline = time.monotonic() + 60
            while not marks(trace):
                assert lab.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            output = lab.communicate("\n", timeout=60)[0]
        finally:
            lab.kill()
    assert lab.returncode == 0
    return output


def test_sigusr1_sets_a_mark(trace):
    signalled(trace, signal.SIGUSR1, '"$0" sync 1; read -r _; "$0" sync 1')
    assert marks(trace) == ["mark"]


def test_sigusr2_pauses_and_leaves_lower_bounds(trace):
    output = signalled(trace, signal.SIGUSR2, '"$0" sync 3; read -r _; "$0" sync 50')
    assert marks(trace) == ["pause"]
    assert re.search(r"requests: at least 3; round trips: at least [34]\n", output)


def test_what_was_not_recorded_is_not_zero(trace):
    output = signalled(trace, signal.SIGUSR2, 'echo; read -r _; "$0" sync 50')
    assert "X traffic    n/a; requests: n/a; round trips: n/a\n" in output


def test_nothing_outlives_sigkill(trace):
    with started(trace, "setsid sleep 600 & echo started; wait", "--via", "ssh") as lab:
        processes = [os.pidfd_open(pid) for pid in descendants(lab.pid)]
    assert len(processes) >= 7
    for process in processes:
        assert select.select([process], [], [], 60)[0]
        os.close(process)


def test_json_has_standard_output_to_itself(trace):
    result = shell(trace, "echo said; echo warned >&2", "--json")
    assert json.loads(result.stdout)["duration_s"] is None
    assert result.stderr.startswith("said\nwarned\n")


def test_the_trace_can_go_to_standard_output(tmp_path):
    result = shell("-", '"$0" sync 2', text=False)
    (tmp_path / "piped").write_bytes(result.stdout)
    assert analyse(tmp_path / "piped")["round_trips"] == 3
    assert b"On the link" in result.stderr


@pytest.mark.sniffs
@pytest.mark.parametrize("via", ["raw", "ssh"])
def test_the_own_display_is_reached_with_its_cookie(trace, tmp_path, via):
    authority = tmp_path / "authority"
    subprocess.run(["xauth", "-qf", authority, "add", ":41", ".", "5a" * 16], check=True)
    with xvfb(":41", "-auth", authority, "-dpi", "77"):
        environment = {**os.environ, "DISPLAY": ":41", "XAUTHORITY": str(authority)}
        result = shell(trace, "xdpyinfo", "--own-display", "--via", via, env=environment)
        assert "77x77 dots" in result.stdout
        environment["XAUTHORITY"] = os.devnull
        result = shell(trace, "xdpyinfo", "--own-display", env=environment, status=1)
        assert "cannot open your display ':41'" in result.stderr


@pytest.mark.sniffs
def test_the_own_display_refuses_shared_memory_over_ipv6_too(trace):
    with xvfb() as display:
        words = ["run", "-o", trace, "--link", "rtt=1ms,ip=6", "--own-display", "--", CLIENT]
        result = run("xcaplab", *words, "share", 0, env={**os.environ, "DISPLAY": f":{display}"})
    assert "MIT-SHM 2: 1\n" in result.stdout


def test_a_missing_program_is_named_with_its_package(trace, tmp_path):
    for program in ("sh", "Xvfb"):
        (tmp_path / program).symlink_to(shutil.which(program))
    environment = {**os.environ, "PATH": str(tmp_path)}
    result = shell(trace, "true", "--via", "vnc", env=environment, status=1)
    assert "tigervnc-standalone-server" in result.stderr
    assert not trace.exists()


def test_forbidden_namespaces_come_with_a_remedy(trace):
    # The limit belongs to the new user namespace, and binds only what runs in it.
    script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    lab = [BUILD / "xcaplab", "run", "--link", "rtt=1ms", "-o", trace, "--", "true"]
    command = ["unshare", "--map-root-user", "sh", "-c", script, "sh", *lab]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "user.max_user_namespaces" in result.stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-- true", "'run' or 'matrix'"),
        ("run -- true", "needs a link"),
        ("run --link rtt=1ms", "give the command"),
        ("run --link rtt=fast -- true", "rtt=fast"),
        ("run --link paper -- true", "matrix takes several"),
        ("run --link rtt=1ms --via lbx -- true", "ssh-compressed"),
        ("run --link rtt=1ms --settle 0 -- true", "never"),
        ("run --link rtt=1ms --screen big -- true", "1920x1080"),
        ("run --link rtt=1ms --congestion cubic;ls -- true", "reno"),
        ("run --link rtt=1ms,via=lbx -- true", "vnc-ssh"),
        ("run --link rtt=1ms,via=raw --via ssh -- true", "contradicts"),
        ("run --link rtt=1ms,via=ssh,via=nx -- true", "twice"),
        ("matrix -- true", "-o FOLDER"),
        ("matrix -o out --repeats 0 -- true", "--repeats"),
    ],
)
def test_wrong_usage_is_explained(tmp_path, words, complaint):
    assert complaint in run("xcaplab", *words.split(), cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
