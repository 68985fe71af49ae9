"""xcapanalyse at the command line: its formats, its budgets and bad input."""

import collections
import csv
import io
import json
import os
import pty
import subprocess

import pytest
from support import BUILD, DATA, ROOT, analyse, run

XTERM = DATA / "apps" / "xterm-rtt100.pcap.gz"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "xterm.xcap"
    run("xcap", "-r", XTERM, "-o", path)
    return path


def rows(*args):
    return list(csv.DictReader(io.StringIO(run("xcapanalyse", *args).stdout)))


@pytest.mark.parametrize("capture", sorted(DATA.glob("[akp]*/*.gz")), ids=lambda path: path.name)
def test_report_fits_80_columns(capture):
    text = run("xcapanalyse", "--all", "-p", "rtt=1ms,rate=1Gbit", "-p", "paper", capture).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "nan" not in text.split()


def test_report_leads_with_the_answer(trace):
    lines = run("xcapanalyse", trace).stdout.splitlines()
    assert lines[0].startswith("xterm took 26.5 s as recorded")
    assert any("colour 212 times" in line for line in lines[:12])


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(trace, no_color, coloured):
    ours, theirs = pty.openpty()
    env = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    with subprocess.Popen([BUILD / "xcapanalyse", trace], stdout=theirs, env=env) as process:
        os.close(theirs)
        start = os.read(ours, 64)
        process.kill()
    os.close(ours)
    assert (b"\033[" in start) == coloured


@pytest.mark.parametrize("options", [[], ["--to", "settled"]])
def test_pipes_and_captures_give_the_same_as_the_trace(trace, options):
    wanted = analyse(*options, trace)
    assert analyse(*options, XTERM) == wanted
    for source in (trace, XTERM):
        piped = run("xcapanalyse", "--json", *options, "-", input=source.read_bytes(), text=False)
        assert json.loads(piped.stdout) == wanted


def test_dump_and_csv_agree_with_json(trace):
    report = analyse(trace)
    dumped = collections.Counter(
        line.split()[3] for line in run("xcapanalyse", "--dump", trace).stdout.splitlines()
    )
    listed = collections.Counter(row["kind"] for row in rows("--table", "messages", trace))
    for kind, key in (("request", "requests"), ("reply", "replies"), ("event", "events")):
        assert dumped[kind] == listed[kind] == report[key]
    assert dumped["packet"] == sum(report["all"][way]["packets"] for way in ("request", "reply"))

    waits = [row for row in rows("--table", "waits", trace) if row["kind"] != "event"]
    assert len(waits) == report["round_trips"]
    assert sum(float(row["wait_s"]) for row in waits) == pytest.approx(
        report["all"]["block_reply_s"], abs=1e-3
    )
    assert sum(int(row["count"]) for row in rows("--csv", trace) if row["kind"] == "request") == 417
    assert len(rows("--table", "connections", trace)) == 2
    assert rows("--table", "findings", trace)[0]["request"] == "AllocColor"
    assert len(rows("--table", "predictions", "-p", "paper", trace)) == 20
    assert len(rows("--table", "messages", "--to", "connected", trace)) == 0


def test_perfetto_has_each_wait(trace):
    events = json.loads(run("xcapanalyse", "--perfetto", trace).stdout)["traceEvents"]
    slices = [event for event in events if event["ph"] == "X" and event["name"] == "AllocColor"]
    assert len(slices) == 212
    assert sum(event["dur"] for event in slices) == pytest.approx(21.3e6, rel=0.02)


def test_perfetto_is_bounded(tmp_path):
    run("xcap", "-r", DATA / "apps" / "ds9-rtt0.pcap.gz", "-o", tmp_path / "one.xcap")
    copies = [tmp_path / "one.xcap"] * 15
    events = json.loads(run("xcapanalyse", "--perfetto", *copies).stdout)["traceEvents"]
    slices = [event for event in events if event["ph"] == "X" and event["tid"] % 3 == 2]
    report = analyse(*copies)
    assert len(events) < 51000
    assert (
        sum(event["args"].get("merged", 1) for event in slices)
        == report["round_trips"] + report["event_waits"]
    )


def test_compare(trace):
    fixed = DATA / "apps" / "xterm-rtt100-fixed.pcap.gz"
    change = analyse("--compare", trace, fixed)
    name, top = next(iter(change["by_request"].items()))
    assert (name, top["round_trips"]) == ("AllocColor", {"before": 212, "after": 0})
    assert top["change_s"] == pytest.approx(-21.3, rel=0.02)
    assert (
        "212 > 0" in run("xcapanalyse", "--compare", trace, fixed, "--budget=round_trips=50").stdout
    )


@pytest.mark.parametrize(
    ("budget", "status"),
    [
        ("round_trips=260", 0),
        ("round_trips=259", 3),
        ("round_trips <= 260", 0),
        ("Round-Trips = 300, errors=0", 0),
        ("errors=0,duration=1500ms", 3),
        ("settled_s=60", 0),
        ("dropped_packets=0", 3),
        ("round_trips=1,000", 2),
        ("round_trips=1.000", 2),
        ("trips=1", 2),
    ],
)
def test_budget(trace, budget, status):
    assert bool(run("xcapanalyse", "--budget", budget, trace, status=status).stderr) == bool(status)


@pytest.mark.parametrize(
    "options",
    [["--json", "--dump"], ["--compare"], ["--table=x"], ["--predict=5"], ["--from=soon"]],
    ids=" ".join,
)
def test_wrong_usage(trace, options):
    assert "--help" in run("xcapanalyse", *options, trace, status=2).stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"Dear reader, this is no capture at all.\n", "pcap"),
        (b"\x5c\x2a\x4d\x18\x08\0\0\0XCAP\x63\0\0\0", "upgrade"),
    ],
)
def test_bad_file_gives_one_message(tmp_path, content, words):
    if content is not None:
        (tmp_path / "input").write_bytes(content)
    result = run("xcapanalyse", tmp_path / "input", status=1)
    assert words in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_bad_choices(trace):
    assert "> out.json" in run("xcapanalyse", "--perfetto", "out.json", trace, status=2).stderr
    assert "no connection 'emacs'" in run("xcapanalyse", "-c", "emacs", trace, status=1).stderr
    assert (
        "before it begins" in run("xcapanalyse", "--from=settled", "--to=1", trace, status=1).stderr
    )
    assert "--stacks" in run("xcapanalyse", "--folded", trace, status=1).stderr


def test_full_disk(trace):
    with open("/dev/full", "w") as full:
        command = [BUILD / "xcapanalyse", "--dump", trace]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "No space" in result.stderr


def test_damage_is_said_first_and_the_rest_is_kept(trace, tmp_path):
    whole = trace.read_bytes()
    damaged = bytearray(whole)
    damaged[len(whole) // 2] ^= 0xFF
    (tmp_path / "t.xcap").write_bytes(damaged + whole + whole[:-5])
    assert analyse(tmp_path / "t.xcap")["requests"] == 417
    start = " ".join(run("xcapanalyse", tmp_path / "t.xcap").stdout.splitlines()[:7])
    assert "cut short" in start
    assert "Damaged" in start


def test_format_version_1_opens_whole():
    report = analyse(ROOT / "tests" / "trace" / "version-1.xcap")
    assert (report["requests"], report["round_trips"], report["caveats"]) == (420, 260, [])
    assert (report["replies"], report["events"], report["duration_s"]) == (262, 45, 6.221503459)
    assert report["notes"]["link"] == "rtt=20ms,rate=100Mbit"
    assert "XAllocColor" in [frame["function"] for frame in report["call_sites"][0]["stack"]]
