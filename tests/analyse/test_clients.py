"""Real clients, each with one habit, against a real server."""

import csv
import io
import json
import os

import pytest
from support import BUILD, analyse, run, xvfb

HABITS = BUILD / "tests" / "analyse" / "habits"


def across(link, tmp_path, *command):
    run("xcaplab", "run", "--link", link, "-o", tmp_path / "lab.xcap", "--", *command)
    return tmp_path / "lab.xcap"


def kinds(trace):
    return {row["kind"] for row in analyse(trace)["findings"]}


def kinds_of_the_client(trace):
    """A busy machine can make any server slow."""
    return kinds(trace) - {"slow_server"}


@pytest.mark.parametrize(
    "kind",
    [
        "serial_requests",
        "repeated_query",
        "own_resource",
        "truecolor_alloc",
        "needless_sync",
        "event_wait",
        "large_transfer",
        "server_grab",
    ],
)
def test_a_habit_is_found_and_its_cure_is_not(record, kind):
    assert kinds_of_the_client(record(HABITS, kind, "bad")) == {kind}
    assert kinds_of_the_client(record(HABITS, kind, "good")) == set()


@pytest.mark.parametrize(
    ("habit", "key"), [("draw_and_wait", "event_waits"), ("errors", "round_trips")]
)
def test_waits_in_the_event_queue_are_inferred(record, habit, key):
    waiting, carrying_on = (analyse(record(HABITS, habit, way))[key] for way in ("bad", "good"))
    # On a busy machine, the client may wake too late to be seen to have waited.
    assert 5 <= waiting - carrying_on <= 20


def test_slow_server(record):
    def cost_s(manner):
        findings = analyse(record(HABITS, "slow_server", manner))["findings"]
        return sum(row["cost_s"] for row in findings if row["kind"] == "slow_server")

    assert cost_s("bad") > 0.08
    assert min(cost_s("good") for _ in range(3)) == 0


def test_colours_must_be_allocated_on_a_pseudocolor_visual(tmp_path):
    with xvfb("-screen", "0", "640x480x8") as number:
        command = ["-o", tmp_path / "t.xcap", "--", HABITS, "truecolor_alloc", "bad"]
        run("xcap", *command, env={**os.environ, "DISPLAY": f":{number}"})
    assert kinds_of_the_client(tmp_path / "t.xcap") == {"serial_requests"}


@pytest.mark.sniffs
def test_nagle_stalls(tmp_path):
    assert "nagle_stall" in kinds(across("rtt=20ms", tmp_path, HABITS, "nagle_stall", "bad"))
    assert "nagle_stall" not in kinds(across("rtt=20ms", tmp_path, HABITS, "nagle_stall", "good"))


@pytest.mark.sniffs
def test_small_window(tmp_path):
    command, link = (HABITS, "large_transfer", "bad"), "rtt=20ms,rate=20Mbit"
    assert "small_window" in kinds(across(f"{link},window=8K", tmp_path, *command))
    assert "small_window" not in kinds(across(link, tmp_path, *command))


def test_notes_of_waits_overrule_the_wire(record):
    assert analyse(record(HABITS, "prefetch", "good"))["round_trips"] == 2


def test_call_sites(record):
    trace = record(HABITS, "truecolor_alloc", "bad", options=["--stacks"])
    found = analyse(trace)
    site = max(found["call_sites"], key=lambda site: site["round_trips"])
    assert site["round_trips"] == 20
    assert "allocate_colours" in [frame["function"] for frame in site["stack"]]
    assert "allocate_colours (habits.c:" in found["findings"][0]["call_site"]
    assert "allocate_colours" in run("xcapanalyse", trace).stdout

    folded = dict(
        line.rsplit(" ", 1) for line in run("xcapanalyse", "--folded", trace).stdout.splitlines()
    )
    (stack,) = (stack for stack in folded if stack.endswith(";AllocColor"))
    assert ";main;" in stack
    assert int(folded[stack]) == pytest.approx(site["cost_s"] * 1e6, abs=1)
    assert site["cost_s"] == pytest.approx(20 * 0.1, rel=0.02)


def test_clients_side_by_side_and_in_turn(record):
    def round_trips_predicted(joint):
        trace = record("sh", "-c", f"{HABITS} think good {joint} {HABITS} think good; wait")
        return analyse("--predict=rtt=10s", trace)["predictions"][0]["duration_s"] / 10

    assert round_trips_predicted(";") == pytest.approx(46, abs=0.5)
    assert round_trips_predicted("&") == pytest.approx(23, abs=0.5)


@pytest.mark.parametrize(("joint", "warned"), [("&", True), (";", False)])
def test_processes_that_run_at_once_are_warned_of(record, joint, warned):
    trace = record("sh", "-c", f"{HABITS} think good {joint} {HABITS} think good; wait")
    assert any("Several processes" in text for text in analyse(trace)["caveats"]) == warned


def test_a_late_paint_is_part_of_the_start_up_unless_it_recurs(record):
    def paints_before_settling(manner):
        requests = analyse("--to=settled", record(HABITS, "blink", manner))["by_request"]
        return requests.get("ClearArea", {"count": 0})["count"]

    assert paints_before_settling("good") == 0
    assert paints_before_settling("bad") == 1


def test_a_helper_that_comes_late_is_no_part_of_the_start_up(record):
    script = f"{HABITS} blink good; sleep 1; {HABITS} serial_requests bad"
    assert "InternAtom" not in analyse("--to=settled", record("sh", "-c", script))["by_request"]


def test_responsiveness(record):
    found = analyse(record(HABITS, "keys", "good"))
    assert found["input_to_drawing"]["count"] == 20
    assert found["input_to_drawing"]["p50_s"] >= 0.029
    assert found["frame_interval"]["p50_s"] >= 0.049
    assert found["frame_interval"]["p50_s"] > found["input_to_drawing"]["p50_s"]


def test_a_press_answered_before_the_range_is_not_timed(record):
    trace = record(HABITS, "keys", "good")
    whole = analyse(trace)
    late = analyse(f"--from={whole['duration_s'] - 0.8}", trace)["input_to_drawing"]
    assert 0 < late["count"] < 20
    assert late["max_s"] <= whole["input_to_drawing"]["max_s"]


def test_the_report_is_named_after_the_command_unless_that_is_a_wrapper(record, tmp_path):
    script = tmp_path / "viewer"
    script.write_text(f"#!/bin/sh\nexec {HABITS} needless_sync good\n")
    script.chmod(0o755)
    assert analyse(record(script))["program"] == "viewer"
    assert analyse(record("sh", script))["program"] == "habits"


def test_a_command_that_never_connects(record):
    assert "never connected" in run("xcapanalyse", record("true")).stderr


def test_what_the_relay_cannot_see_is_unknown(record):
    trace = record(HABITS, "large_transfer", "bad")
    found = analyse(trace)
    assert found["connections"][0]["request"]["window_closed_s"] is None
    assert found["connections"][0]["request"]["block_send_s"] is not None
    assert found["path"]["tcp_rtt_s"] is None
    assert "as across a network" in run("xcapanalyse", trace).stdout
    local = record(HABITS, "large_transfer", "bad", options=["--local"])
    assert "--local" in run("xcapanalyse", local).stdout


def test_names_from_the_wire_stay_text(record):
    trace = record(HABITS, "serial_requests", "bad", options=["--keep-names"])
    for options in ([], ["--dump"], ["--json"], ["--table=messages"], ["--table=findings"]):
        output = run("xcapanalyse", *options, trace).stdout
        assert "x1b[1m<0>" in output
        assert "\033" not in output
    rows = csv.reader(io.StringIO(run("xcapanalyse", "--table=messages", trace).stdout))
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert json.loads(run("xcapanalyse", "--perfetto", trace).stdout)["traceEvents"]
