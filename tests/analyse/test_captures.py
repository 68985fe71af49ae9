"""Captures whose answers are known, from the wire to the report."""

import functools
import json
import statistics

import pytest
from support import DATA, analyse

EXPECTED = json.loads((DATA / "expected.json").read_text())
PREDICTED = [name for name in EXPECTED if name.startswith("predict/")]


@functools.cache
def report(name, *options):
    return analyse(*options, DATA / f"{name}.pcap.gz")


def assert_matches(found, wanted, tolerance):
    for key, value in wanted.items():
        if isinstance(value, dict):
            assert_matches(found[key], value, tolerance)
        else:
            assert found[key] == pytest.approx(value, rel=tolerance * (key == "round_trips")), key


@pytest.mark.parametrize("name", EXPECTED)
def test_counts(name):
    found = analyse(DATA / name)
    wanted = {key: value for key, value in EXPECTED[name].items() if key != "measured_duration_s"}
    assert_matches(found, wanted, 0.02 if name.startswith("apps/") else 0)
    assert min(found["time_s"].values()) >= 0


@pytest.mark.parametrize(
    ("name", "direction", "state", "time_s"),
    [
        ("images-3", "request", "congested_s", 2.5),
        ("download-3", "reply", "congested_s", 2.5),
        ("stalled-1000", "request", "window_closed_s", 0.8),
        ("serial-40", "request", "block_send_s", 0),
        ("think-12", "request", "block_send_s", 0),
        ("prefetch-30", "request", "block_send_s", 0),
        ("events-15", "reply", "block_send_s", 0),
    ],
)
def test_states(name, direction, state, time_s):
    found = max(row[direction][state] for row in report(f"known/{name}")["connections"])
    assert found == pytest.approx(time_s, rel=0.15, abs=0.005)


@pytest.mark.parametrize(
    ("name", "part", "time_s"),
    [
        ("serial-40", "latency", 42 * 0.02),
        ("think-12", "client", 12 * 0.03),
        ("events-15", "event_wait", 15 * 0.02),
        ("images-3", "transfer", 2.6),
        ("download-3", "transfer", 2.6),
        ("stalled-1000", "server", 0.8),
    ],
)
def test_time_budget(name, part, time_s):
    assert report(f"known/{name}")["time_s"][part] == pytest.approx(time_s, rel=0.15)


def test_round_trip_time_is_found_behind_a_tunnel():
    path = report("apps/xterm-rtt100")["path"]
    assert path["rtt_s"] == pytest.approx(0.1, rel=0.02)
    assert path["tcp_rtt_s"] < 0.001
    assert path["tunnel"]
    assert not report("known/serial-40")["path"]["tunnel"]


def test_predictions_match_real_runs():
    errors = []
    for name in PREDICTED:
        measured = EXPECTED[name]["measured_duration_s"]
        found = analyse(*(f"--predict={link}" for link in measured), DATA / name)["predictions"]
        assert [row["link"] for row in found] == list(measured)
        for row, real_s in zip(found, measured.values(), strict=True):
            rtt_s = float(row["link"].split("=")[1].split("ms")[0]) / 1000
            assert row["duration_s"] == pytest.approx(real_s, rel=0.05, abs=rtt_s), name
            errors.append(abs(row["duration_s"] / real_s - 1))
    assert statistics.median(errors) <= 0.02


def test_prediction_between_links():
    slower = report("apps/ds9-rtt0", "--predict=rtt=20ms")["predictions"][0]
    real = report("apps/ds9-rtt20")
    assert slower["duration_s"] == pytest.approx(real["duration_s"], rel=0.05)
    assert slower["milestones_s"] == pytest.approx(real["milestones_s"], rel=0.05, abs=0.03)


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("known/images-3", "rtt=20ms,rate=10Mbit"),
        ("known/download-3", "rtt=20ms,rate=10Mbit"),
        ("known/stalled-1000", "rtt=20ms,rate=100Mbit"),
        ("known/prefetch-30", "rtt=20ms,rate=100Mbit"),
        ("apps/emacs-rtt20", "rtt=20ms"),
    ],
)
def test_a_slow_trace_predicts_itself(name, link):
    found = report(name, f"--predict={link}")
    assert found["predictions"][0]["duration_s"] == pytest.approx(found["duration_s"], rel=0.05)


@pytest.mark.parametrize(
    ("name", "request_name", "settled_s"),
    [
        ("xterm-rtt100", "AllocColor", 26.5),
        ("xterm-rtt100-fixed", None, 5.2),
        ("mousepad-rtt20", "QueryExtension", 3.0),
        ("emacs-rtt20", "AllocColor", 9.7),
        ("ds9-rtt20", "GetWindowAttributes", 101),
    ],
)
def test_top_finding_and_settling(name, request_name, settled_s):
    found = report(f"apps/{name}")
    assert request_name in (None, found["findings"][0]["request"])
    assert found["milestones_s"]["settled"] == pytest.approx(settled_s, rel=0.1)


def test_claimed_saving_is_the_real_one():
    before, after = report("apps/xterm-rtt100"), report("apps/xterm-rtt100-fixed")
    real_s = before["milestones_s"]["settled"] - after["milestones_s"]["settled"]
    assert before["findings"][0]["cost_s"] == pytest.approx(real_s, rel=0.05)


@pytest.mark.parametrize(
    ("name", "top"),
    [
        ("batch-40", []),
        ("prefetch-30", []),
        ("images-3", [("large_transfer", "PutImage")]),
        ("stalled-1000", [("server_grab", "GrabServer")]),
    ],
)
def test_findings(name, top):
    findings = report(f"known/{name}")["findings"]
    assert [(row["kind"], row["request"]) for row in findings[:1]] == top


def test_phases_add_up_to_the_whole():
    whole = report("apps/mousepad-rtt20")
    cuts = [("--to=mapped",), ("--from=mapped", "--to=2.9"), ("--from=2900.000001ms",)]
    parts = [report("apps/mousepad-rtt20", *cut) for cut in cuts]
    for key in ("requests", "events", "round_trips", "duration_s", "total_network_delay_s"):
        assert sum(part[key] for part in parts) == pytest.approx(whole[key], abs=1e-6), key
    assert sum(part["predictions"][1]["duration_s"] for part in parts) == pytest.approx(
        whole["predictions"][1]["duration_s"], rel=0.05
    )


def test_connections_are_chosen_by_id_or_program():
    whole = report("apps/emacs-rtt20")
    parts = [
        report("apps/emacs-rtt20", f"--connection={row['id']}") for row in whole["connections"]
    ]
    assert [len(part["connections"]) for part in parts] == [1, 1, 1]
    assert sum(part["requests"] for part in parts) == whole["requests"]
    assert {row["program"] for row in report("apps/emacs-rtt20", "-c", "EMACS")["connections"]} == {
        "emacs"
    }
