"""What waited for what: real clients, and traces of them, beside what the laboratory measured."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import pytest
from support import BUILD, DATA, analyse, run, xvfb

TRACES = Path(__file__).parent / "traces"
CLIENTS = BUILD / "tests" / "clients"
PEERS = BUILD / "tests" / "analyse" / "peers"
SLOW = "rtt=100ms,rate=10Mbit"
XLIB_ROUND_TRIPS = 6  # to open the display


@pytest.fixture(scope="module")
def server():
    with xvfb("-screen", "1", "1280x1024x24") as number:
        yield number


@pytest.fixture
def record(server, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", f":{server}")

    def record(*command, options=(), status=0):
        run("xcap", *options, "-o", tmp_path / "t.xcap", "--", *command, status=status)
        return tmp_path / "t.xcap"

    return record


@contextlib.contextmanager
def peer(*words):
    with subprocess.Popen([PEERS, *map(str, words)], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield
        finally:
            process.kill()


def stored(name):
    return TRACES / f"{name}.xcap"


def prediction(trace, link, *options):
    return analyse(f"--predict={link}", *options, trace)["predictions"][0]


def added_s(trace, link):
    """What the link adds to the time that no link changes, which a busy machine lengthens."""
    there, here = analyse(f"--predict={link}", "--predict=rtt=0ms", trace)["predictions"]
    return there["duration_s"] - here["duration_s"]


def text(trace):
    result = run("xcapanalyse", trace, status=None)
    return " ".join((result.stdout + result.stderr).split())


def costs(report):
    found = {}
    for row in report["findings"]:
        found[row["kind"]] = found.get(row["kind"], 0) + row["cost_s"]
    return found


def share(report, *parts):
    return sum(report["time_s"][part] for part in parts) / report["duration_s"]


@pytest.mark.parametrize(
    ("name", "link", "in_series", "real_s"),
    [
        ("drawing-thread", "rtt=100ms", 206, 21.0),
        ("drawing-thread-unwatched", "rtt=100ms", 206, 21.0),
        ("two-goroutines-rtt80", "rtt=20ms", 21, 0.49),
        ("mtu-1420", "rtt=70ms,rate=40Mbit", 21, 1.77),
        ("nagle", SLOW, 31, 7.6),
        ("xclip-loop", "rtt=20ms", 429, 11),
        ("ssh-in-turn", "rtt=20ms", 40, 1.09),
    ],
)
def test_a_trace_from_one_link_predicts_another(name, link, in_series, real_s):
    found = analyse(f"--predict={link}", stored(name))
    assert found["waits_in_series"] == pytest.approx(in_series, rel=0.02)
    assert found["predictions"][0]["duration_s"] == pytest.approx(real_s, rel=0.1)
    assert "slow_server" not in costs(found)
    assert share(found, "server", "client") < 0.1


@pytest.mark.parametrize(
    ("client", "pattern", "count", "round_trips"),
    [
        ("xlib", "drawing-thread", 200, 200 + XLIB_ROUND_TRIPS),
        ("xcb", "drawing-thread", 100, 101),
        ("xcb", "never-waits", 300, 1),
        ("socket", "serial", 100, 101),
    ],
)
def test_a_default_recording_has_the_waits(record, client, pattern, count, round_trips):
    trace = record(CLIENTS / f"{client}-client", pattern, count)
    assert analyse(trace)["round_trips"] == round_trips
    assert added_s(trace, "rtt=100ms") == pytest.approx(0.1 * (round_trips + 1), rel=0.05, abs=0.25)


@pytest.mark.parametrize(
    ("pattern", "count", "in_series"), [("never-waits", 300, 1), ("pipelined", 400, 41)]
)
def test_a_client_with_no_library_is_not_taken_to_wait_each_time(record, pattern, count, in_series):
    """A client that the machine leaves waiting for a core seems to have stopped, so try again."""
    found = []
    for _ in range(10):
        trace = record(CLIENTS / "socket-client", pattern, count)
        found.append(analyse(trace)["waits_in_series"])
        if found[-1] == pytest.approx(in_series, rel=0.1):
            return
    pytest.fail(f"waits in series: {found}")


def test_waits_through_dlsym_count(record):
    found = analyse(record(BUILD / "tests" / "relay" / "client", "dlsym", 300))
    assert found["round_trips"] == 301


def test_the_segment_size_is_learnt():
    assert analyse(stored("mtu-1420"))["path"]["segment_bytes"] == 1368


def test_a_download_beside_the_client_is_the_links_time():
    found = analyse(stored("nedit-beside-a-download"))
    (change,) = found["path"]["rtt_changes"]
    assert (change["from_s"], change["to_s"]) == pytest.approx((0.031, 0.45), rel=0.05)
    assert share(found, "server") < 0.1
    assert "download" in " ".join(found["caveats"])
    assert "server itself" not in text(stored("nedit-beside-a-download"))


@pytest.mark.parametrize(("name", "rtt_ms"), [("nedit-already-running", 34), ("ssh-in-turn", 53)])
def test_findings_are_costed_on_a_slow_traces_own_link(name, rtt_ms):
    found = analyse(stored(name))
    assert float(found["cost_link"][4:].split("ms")[0]) == pytest.approx(rtt_ms, abs=1.5)
    assert 0 < sum(costs(found).values()) <= found["duration_s"]


def test_slow_start_is_no_rate():
    found = analyse(stored("mousepad-driven-rtt50"))
    assert found["path"]["rate_bps"] is None
    assert found["findings"][0]["kind"] != "large_transfer"


@pytest.mark.parametrize(("begin", "end"), [(10.99, 13.518), (2, 7.5), (14, 19)])
def test_a_range_is_no_faster_on_a_slower_link(begin, end):
    found = prediction(
        stored("mousepad-driven-local"), "rtt=50ms", f"--from={begin}", f"--to={end}"
    )
    assert found["duration_s"] >= end - begin


@pytest.mark.parametrize(
    "command",
    [
        ("x11perf", "-repeat", 1, "-reps", 2000, "-prop"),
        (CLIENTS / "xcb-client", "upload", 100),
    ],
    ids=["x11perf", "upload"],
)
def test_a_socket_has_no_rate(record, command):
    found = analyse(record(*command))
    assert found["path"]["rate_bps"] is None
    assert share(found, "transfer") < 0.02


def test_jitter_is_the_links_time():
    found = analyse(stored("jitter"))
    assert share(found, "latency", "transfer") > 0.9
    assert sum(costs(found).values()) <= found["duration_s"]


def test_programs_in_a_loop_spend_their_time_on_latency():
    assert share(analyse(stored("xclip-loop")), "latency") == pytest.approx(0.87, abs=0.03)


@pytest.mark.parametrize("options", [(), pytest.param(("-i", "lo"), marks=pytest.mark.sniffs)])
def test_programs_in_a_loop_wait_in_series(record, options, monkeypatch):
    with xvfb(*["-listen", "tcp"] * bool(options)) as number:
        monkeypatch.setenv("DISPLAY", f"{'localhost' * bool(options)}:{number}")
        script = f'for i in 1 2 3 4 5; do "{CLIENTS}/xcb-client" serial 3; done'
        assert analyse(record("sh", "-c", script, options=options))["waits_in_series"] == 20


def test_a_screenshot_is_held_up_by_the_window_of_ssh(record):
    trace = record("xwd", "-root", "-silent", "-out", os.devnull)
    for via, real_s in {"raw": 6.3, "ssh": 16.8, "ssh-compressed": 10.9}.items():
        assert added_s(trace, f"{SLOW},via={via}") == pytest.approx(real_s, rel=0.1), via
    for via, words in {"raw": "of which", "ssh": "Of that time,"}.items():
        said = " ".join(run("xcapanalyse", f"--predict={SLOW},via={via}", trace).stdout.split())
        assert f"{words} ssh's own flow control costs" in said
        assert ("Through ssh at 100 ms" in said) == (via == "raw")


@pytest.mark.parametrize("via", ["raw", "ssh", "ssh-compressed"])
def test_a_comparison_by_request_adds_up_to_the_change_in_all(record, tmp_path, via):
    link = f"rtt=100ms,rate=100kbit,via={via}"  # so slow that a busy server does not count
    small = record(CLIENTS / "xcb-client", "upload", 4).rename(tmp_path / "small.xcap")
    large = record(CLIENTS / "xcb-client", "upload", 20)
    rows = analyse("--compare", f"--predict={link}", small, large)["by_request"].values()
    change_s = added_s(large, link) - added_s(small, link)
    assert sum(row["change_s"] for row in rows) == pytest.approx(change_s, rel=0.1)


def test_a_slow_trace_and_a_local_one_are_compared_on_one_link():
    slow, local = stored("mousepad-driven-rtt50"), stored("mousepad-driven-local")
    change = analyse("--compare", "--to=settled", slow, local)
    assert change["cost_link"] == SLOW
    for row in change["by_request"].values():
        trips = row["round_trips"]
        assert row["change_s"] == pytest.approx(0.1 * (trips["after"] - trips["before"]), abs=0.3)
    assert "The links differ" in run("xcapanalyse", "--compare", slow, local).stdout


def test_an_upload_is_not(record):
    trace = record(CLIENTS / "xcb-client", "upload", 20)
    raw_s = added_s(trace, SLOW)
    assert added_s(trace, f"{SLOW},via=ssh") == pytest.approx(raw_s, rel=0.05)
    assert added_s(trace, f"{SLOW},via=ssh-compressed") < raw_s / 2


@pytest.mark.parametrize(
    ("other", "client", "least_s", "name"),
    [
        (("slow-owner", 1000), ("paste", 1), 1, "selection's owner"),
        (("slow-owner", 150), ("paste", 4), 0.6, "selection's owner"),
        (("deaf-manager", 0), ("resize", 10), 1, "window manager"),
    ],
)
def test_waiting_for_another_client_is_named(record, other, client, least_s, name):
    with peer(*other):
        trace = record(PEERS, *client)
    found = analyse(trace)
    assert 0.95 * least_s <= found["time_s"]["event_wait"] <= found["duration_s"]
    assert costs(found)["peer_wait"] >= 0.95 * least_s
    assert name in text(trace)


@pytest.mark.parametrize(
    ("other", "client", "request_name"),
    [
        (("deaf-manager", 0), "resize-and-hang", "ConfigureWindow"),
        (("slow-owner", 60000), "paste", "ConvertSelection"),
    ],
)
def test_a_hang_is_reported(record, other, client, request_name):
    with peer(*other):
        trace = record("timeout", 1.6, PEERS, client, 1, status=124)
    found = analyse(trace)
    assert found["hang_after"] == request_name
    assert found["hang_s"] + found["duration_s"] == pytest.approx(1.6, abs=0.4)
    assert "hung" in text(trace)


def test_a_loop_with_a_deadline_does_not_grow_with_the_link(record):
    with peer("deaf-manager", 0):
        trace = record(PEERS, "resize-and-poll", 20)
    # The laboratory measured 2.9 s, of which the deadlines are 2 s.
    assert 2 + added_s(trace, SLOW) == pytest.approx(2.9, rel=0.1)
    # Where one poll outlasts the deadline, each loop has one.
    assert prediction(trace, "rtt=10s")["duration_s"] / 10 == pytest.approx(29, abs=1.5)


def test_time_before_the_first_connection_is_shown(record):
    trace = record("sh", "-c", "sleep 0.6; xdpyinfo")
    assert analyse(trace)["before_first_connection_s"] >= 0.6
    assert "before it connected" in text(trace)
    assert analyse(DATA / "known" / "serial-40.pcap.gz")["before_first_connection_s"] is None


@pytest.mark.sniffs
def test_a_display_that_never_answers_is_named(record, monkeypatch):
    """A listener whose queue is full drops SYNs, as a firewall does."""
    address = ("127.0.0.1", 6059)
    monkeypatch.setenv("DISPLAY", "127.0.0.1:59")
    with socket.create_server(address, backlog=0), socket.create_connection(address):
        trace = record("timeout", 1.2, "xdpyinfo", options=["-i", "lo"], status=124)
    assert "never answered" in text(trace)
    assert "Unix" not in text(trace)


def test_a_program_that_polls_for_ever_settles():
    settled_s = analyse(stored("octave-ssh-rtt100"))["milestones_s"]["settled"]
    assert settled_s == pytest.approx(26, rel=0.05)


def test_the_second_screen_gives_the_same_report(record, server, monkeypatch):
    def summary(screen):
        monkeypatch.setenv("DISPLAY", f":{server}.{screen}")
        found = analyse(record("xterm", "-e", "sleep", "0.2"))
        reached = {name for name, time_s in found["milestones_s"].items() if time_s is not None}
        return reached, "truecolor_alloc" in costs(found)

    assert summary(1) == summary(0) == ({"connected", "mapped", "painted", "settled"}, True)


def test_an_id_that_is_used_again_is_no_longer_a_window():
    found = analyse(DATA / "faults" / "id-reused.pcap.gz")
    assert found["milestones_s"]["painted"] == pytest.approx(1.14, abs=0.01)


def test_drawing_through_a_back_buffer_is_seen():
    found = analyse(stored("emacs-typing"))
    assert "DOUBLE-BUFFER:SwapBuffers" in found["by_request"]
    assert found["input_to_drawing"]["count"] == 8
