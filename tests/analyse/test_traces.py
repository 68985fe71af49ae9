"""Awkward links and places of capture. traces/README.md says what each client did."""

from pathlib import Path

import pytest
from support import analyse, run

TRACES = Path(__file__).parent / "traces"


def report(name, *options):
    return analyse(*options, TRACES / f"{name}.xcap")


def predicted_s(name, link):
    return report(name, f"--predict={link}")["predictions"][0]["duration_s"]


@pytest.mark.parametrize(
    ("name", "round_trips", "event_waits", "kinds"),
    [
        ("server-end-prefetch", 2, 0, []),
        ("server-end-events", 2, 21, ["event_wait"]),
        ("server-end-upload", 3, 0, ["many_requests"]),
        ("server-end-download", 5, 0, ["large_transfer"]),
        ("lossy-serial", 24, 0, ["serial_requests"]),
        ("lossy-download", 5, 0, ["large_transfer"]),
        ("slow-reader", 2, 0, ["large_transfer"]),
        ("beside-bulk", 25, 0, ["large_transfer", "serial_requests", "opening_display"]),
    ],
)
def test_waits_and_findings(name, round_trips, event_waits, kinds):
    found = report(name)
    assert (found["round_trips"], found["event_waits"]) == (round_trips, event_waits)
    assert [row["kind"] for row in found["findings"]] == kinds


def test_outages_do_not_hide_a_small_window():
    window = report("window-8k-outages")["findings"][0]
    steady_s = report("window-8k-rtt20")["findings"][0]["cost_s"]
    assert (window["kind"], window["cost_s"]) == ("small_window", pytest.approx(steady_s, rel=0.15))


def test_a_small_window_is_not_taken_for_a_rate():
    found = report("window-8k-rtt20")
    assert found["findings"][0]["kind"] == "small_window"
    assert found["path"]["rate_bps"] in (None, pytest.approx(20e6, rel=0.1))


@pytest.mark.parametrize(
    ("name", "real_s"),
    [
        ("server-end-prefetch", 0.353),
        ("server-end-events", 1.691),
        ("server-end-upload", 0.660),
        ("server-end-download", 0.974),
        ("lossy-serial", 1.761),
        ("lossy-download", 0.974),
        ("jittery-serial", 1.761),
        ("beside-bulk", 1.567),
        ("paced-images", 0.934),
        ("in-turn", 1.274),
    ],
)
def test_predictions_match_real_runs(name, real_s):
    assert predicted_s(name, "rtt=70ms,rate=40Mbit") == pytest.approx(real_s, rel=0.05)


@pytest.mark.parametrize(
    ("name", "part", "time_s"),
    [
        ("server-end-upload", "client", 0),
        ("server-end-download", "client", 0),
        ("lossy-serial", "client", 0),
        ("jittery-serial", "server", 0),
        ("slow-reader", "server", 0),
    ],
)
def test_time_budget(name, part, time_s):
    assert report(name)["time_s"][part] == pytest.approx(time_s, abs=0.03)


@pytest.mark.parametrize("name", ["server-end-upload", "server-end-download"])
def test_rate_is_the_links_at_the_servers_end(name):
    assert report(name)["path"]["rate_bps"] == pytest.approx(8e6, rel=0.05)


@pytest.mark.parametrize(
    ("name", "words"),
    [("server-end-events", "at the server's end"), ("lossy-serial", "sent again")],
)
def test_the_report_says_what_kind_of_capture_it_is(name, words):
    def text(trace):
        return " ".join(run("xcapanalyse", TRACES / f"{trace}.xcap").stdout.split())

    assert words in text(name)
    assert words not in text("side-by-side")


@pytest.mark.parametrize(
    ("name", "warned"), [("prefetch", True), ("events", False), ("upload", False)]
)
def test_overlapping_queries_seen_from_the_server_are_warned_of(name, warned):
    assert any("server's end" in line for line in report(f"server-end-{name}")["caveats"]) == warned


def test_waits_side_by_side_are_saved_once():
    assert report("side-by-side")["findings"][0]["cost_s"] == pytest.approx(11 * 0.03, rel=0.2)


def test_connections_used_in_turn_add_up():
    assert predicted_s("two-connections", "rtt=30ms,rate=8Mbit") == pytest.approx(0.75, rel=0.1)


@pytest.mark.parametrize("link", ["rtt=200ms", "rtt=0ms,rate=100kbit"])
def test_settling_waits_for_every_connection(link):
    whole = report("beside-bulk", f"--predict={link}")["predictions"][0]
    start_up = report("beside-bulk", "--to=settled", f"--predict={link}")["predictions"][0]
    assert whole["milestones_s"]["settled"] == pytest.approx(start_up["duration_s"], rel=0.02)


def test_helpers_start_sooner_on_a_quicker_link():
    assert predicted_s("helpers", "rtt=10ms,rate=3Mbit") == pytest.approx(5.016, rel=0.05)


def test_time_counts_from_the_first_to_connect():
    found = report("late-setup")
    assert [row["begin_s"] for row in found["connections"]] == pytest.approx([0, 0.3], abs=0.01)
    assert predicted_s("late-setup", "rtt=0ms") == pytest.approx(found["duration_s"], rel=0.02)
    assert report("late-setup", "--to=connected")["round_trips"] == 1


def test_recordings_are_joined_in_order_and_said_to_be():
    traces = [TRACES / "in-turn.xcap", TRACES / "late-setup.xcap"]
    assert analyse(*traces) == analyse(*reversed(traces))
    assert "recordings joined" in analyse(*traces)["caveats"][0]
