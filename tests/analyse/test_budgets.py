"""Budgets, and the marks and actions that they can be set on."""

import os

import pytest
from support import BUILD, DATA, ROOT, analyse, run, xvfb

TRACES = ROOT / "tests" / "analyse" / "traces"
XTERM = DATA / "apps" / "xterm-rtt100.pcap.gz"
FIXED = DATA / "apps" / "xterm-rtt100-fixed.pcap.gz"
LOST = TRACES / "one-exchange-lost.pcap.gz"
DRIVEN = TRACES / "mousepad-driven-local.xcap"


def complaint(*args):
    return run("xcapanalyse", *args, status=3).stderr


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Each stretch is one habit; the last mark has nothing after it."""
    folder = tmp_path_factory.mktemp("marked")
    stretches = [
        ("atoms", "serial_requests"),
        ("Open menu", "truecolor_alloc"),
        ("again", "keys"),
        ("again", "needless_sync"),
    ]
    script = "".join(
        f"{BUILD}/xcap --mark '{name}'; {BUILD}/tests/analyse/habits {habit} bad; "
        for name, habit in stretches
    )
    with xvfb() as display:
        environment = {**os.environ, "DISPLAY": f":{display}"}
        command = ["sh", "-ec", f"{script}{BUILD}/xcap --mark end"]
        run("xcap", "-o", folder / "t.xcap", "--", *command, env=environment)
    return folder / "t.xcap"


def test_a_mark_is_the_stretch_up_to_the_next(marked):
    whole = analyse(marked)
    names = ["atoms", "open MENU", "again#1", "again#2", "end"]
    parts = [analyse("--mark", name, marked) for name in names]
    assert [part["requests"] > 0 for part in parts] == [True] * 4 + [False]
    for key in ("requests", "round_trips"):
        assert sum(part[key] for part in parts) == whole[key]
    assert "InternAtom" in [finding["request"] for finding in parts[0]["findings"]]
    assert "InternAtom" not in parts[1]["by_request"]
    assert analyse("--from", "Open menu", "--to", "again", marked) == parts[1]


def test_a_mark_must_be_one(marked):
    assert "'atoms', 'Open menu'" in run("xcapanalyse", "--to=menu", marked, status=2).stderr
    assert "'again#2'" in run("xcapanalyse", "--mark=again", marked, status=1).stderr
    run("xcapanalyse", "--mark=again#3", marked, status=2)
    run("xcapanalyse", "--mark=atoms", "--to=1", marked, status=2)


def test_budgets_of_a_mark(marked):
    run("xcapanalyse", "--mark", "Open menu", "--budget", "InternAtom.round_trips=0", marked)
    assert "over budget" in complaint("--mark=atoms", "--budget=InternAtom.round_trips=0", marked)
    assert "no requests" in complaint("--mark=end", "--budget=round_trips=9", marked)
    assert "no click or key" in complaint("--mark=atoms", "--budget=action=1h", marked)
    run("xcapanalyse", "--mark=again#1", "--budget=action=1h", marked)
    assert "over budget" in complaint("--mark=again#1", "--budget=action=25ms", marked)


def test_one_action():
    actions = analyse(DRIVEN)["actions"]
    number, menu = max(enumerate(actions, 1), key=lambda pair: pair[1]["round_trips"])
    report = analyse("--action", number, DRIVEN)
    assert [action["begin_s"] for action in report["actions"]] == [menu["begin_s"]]
    assert report["round_trips"] == pytest.approx(menu["round_trips"], abs=2)
    assert report["findings"] and all(
        finding["begin_s"] >= menu["begin_s"] - 0.01 for finding in report["findings"]
    )
    change = analyse("--compare", "--action", number, DRIVEN, DRIVEN)
    assert change["by_request"].keys() == report["by_request"].keys()
    assert "no action 9999" in run("xcapanalyse", "--action=9999", DRIVEN, status=1).stderr


def test_budgets_of_the_slowest_action():
    options = ["--predict", "rtt=50ms", DRIVEN]
    drawn = [action for action in analyse(*options)["actions"] if action["done_s"]]
    slowest = {
        "action_round_trips": max(action["round_trips"] for action in drawn),
        "action_s": max(action["done_s"] for action in drawn),
        "action_predicted_s": max(action["predictions"][0]["done_s"] for action in drawn),
    }
    for name, most in slowest.items():
        step = 0.001 if name.endswith("_s") else 1
        run("xcapanalyse", f"--budget={name}={most + step:.9g}", *options)
        assert "over budget" in complaint(f"--budget={name}={most - step:.9g}", *options)


@pytest.mark.parametrize(
    ("budget", "status"),
    [
        ("AllocColor.round_trips=212", 0),
        ("alloccolor.round-trips <= 211", 3),
        ("AllocColor.count=211, errors=0", 3),
        ("AllocColor.wait=22s", 0),
        ("RENDER:AddGlyphs.bytes=0", 0),
        ("AllocColour.round_trips=0", 2),
        ("AllocColor=0", 2),
        ("AllocColor.events=0", 2),
        ("round_trips=+10%", 2),
        ("round_trips=10%", 2),
    ],
)
def test_budget_of_a_request(budget, status):
    run("xcapanalyse", "--budget", budget, XTERM, status=status)


@pytest.mark.parametrize(
    ("budget", "before", "after", "status"),
    [
        ("round_trips=baseline", XTERM, XTERM, 0),
        ("round_trips=+10%,predicted=+0.1s", XTERM, FIXED, 0),
        ("round_trips=+10%", FIXED, XTERM, 3),
        ("AllocColor.round_trips=baseline + 212", FIXED, XTERM, 0),
        ("AllocColor.round_trips=+211", FIXED, XTERM, 3),
        ("round_trips=+1000%", FIXED, XTERM, 0),
        ("round_trips=+1000%", LOST, FIXED, 3),
        ("round_trips=+1000%", XTERM, LOST, 3),
    ],
)
def test_budget_against_a_baseline(budget, before, after, status):
    run("xcapanalyse", "--budget", budget, "--baseline", before, after, status=status)
    run("xcapanalyse", "--budget", budget, "--compare", before, after, status=status)


def test_no_budget_is_met_without_the_whole_figure(tmp_path):
    for most in (60, 1000):
        assert "round_trips is at least" in complaint(f"--budget=round_trips={most}", LOST)
    assert "not met" in complaint("--budget=AllocColor.count=0", LOST)

    with xvfb() as display:
        environment = {**os.environ, "DISPLAY": f":{display}"}
        run("xcap", "-o", tmp_path / "empty", "--", "true", env=environment)
    assert "no requests" in complaint("--budget=round_trips=60", tmp_path / "empty")
    assert "no requests" in complaint("--budget=round_trips=60", "--from=1h", XTERM)

    run("xcap", "-r", XTERM, "-o", tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    for cut in (whole[: len(whole) // 2], whole + whole[:16]):
        (tmp_path / "cut").write_bytes(cut)
        complaint("--budget=round_trips=1000", tmp_path / "cut")


@pytest.mark.parametrize("program", ["xcapanalyse", "xcap", "netplot"])
def test_no_flag_takes_a_value(program):
    words = run(program, "--help").stdout.split()
    flags = {word for word in words if word.startswith("--") and word[2:].isalpha()}
    flags -= {word.split("=")[0] for word in words if "=" in word} | {"--help"}
    assert "--version" in flags and ("--csv" in flags or program != "xcapanalyse")
    for flag in flags:
        assert "takes no value" in run(program, f"{flag}=waits", XTERM, status=2).stderr
