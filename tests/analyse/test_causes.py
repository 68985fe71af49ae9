"""Causes, the advice on them, and the report that a newcomer reads."""

import csv
import fcntl
import io
import itertools
import os
import pty
import re
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from pairs import PAIRS
from support import BUILD, DATA, ROOT, analyse, run

TRACES = Path(__file__).parent / "traces"
NAUTILUS = TRACES / "nautilus-start.xcap"
ADVICE = BUILD / "tests" / "analyse" / "advice"
STACKS = ["--stacks"]
REAL = [
    *(TRACES / f"{name}.xcap" for name in ("nautilus-start", "nedit-start", "featherpad")),
    *(TRACES / f"{name}.xcap" for name in ("octave-ssh-rtt100", "input-method", "untrusted")),
    *sorted((ROOT / "traces").glob("*.xcap")),
    DATA / "apps" / "emacs-rtt20.pcap.gz",
]


def top(*args):
    """A busy machine can make any server slow."""
    return next(row for row in analyse(*args)["findings"] if row["kind"] != "slow_server")


def words(*args):
    return " ".join(run("xcapanalyse", *args).stdout.split())


def all_advice(*args):
    return " ".join(row["advice"] for row in analyse(*args)["findings"])


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_following_advice_saves_what_was_promised(record, pair):
    # On a link this slow, the noise of a busy machine is small beside the saving.
    before, after = (
        analyse("--predict=rtt=10s,rate=100kbit", record(*pair.command(way), options=STACKS))
        for way in (True, False)
    )
    finding = pair.finding(before)
    saved_s = before["predictions"][0]["duration_s"] - after["predictions"][0]["duration_s"]
    assert pair.words in finding["advice"]
    assert finding["cost_s"] == pytest.approx(saved_s, rel=0.1)


@pytest.mark.parametrize("trace", REAL, ids=lambda path: path.name)
def test_findings_hold_nearly_all_that_the_link_adds_and_nothing_twice(trace):
    report = analyse(trace)
    found_s = sum(row["cost_s"] for row in report["findings"] if row["kind"] != "slow_server")
    slow = report["predictions"][1]
    if report["cost_link"] == slow["link"]:
        added_s = slow["duration_s"] - report["duration_s"]
    else:
        added_s = report["time_s"]["latency"] + report["time_s"]["transfer"]
    assert found_s >= 0.9 * added_s
    assert found_s + report["unexplained_s"] == pytest.approx(added_s, rel=0.05)
    waits = report["round_trips"] + report["event_waits"]
    assert sum(row["waits"] for row in report["findings"]) <= waits
    assert sum(row["round_trips"] for row in report["causes"]) <= report["round_trips"]


@pytest.mark.parametrize(
    "trace", sorted({*REAL, *TRACES.glob("*.xcap")}), ids=lambda path: path.name
)
def test_no_cause_counts_nothing_or_batches_one_wait(trace):
    half_s = analyse(trace)["duration_s"] / 2
    for options in ([], [f"--to={half_s}"], [f"--from={half_s}"]):
        for cause in analyse(*options, trace)["causes"]:
            said = f"{cause['name']} {cause['detail']}"
            assert not re.search(r" 0 (times|round trips)| 1 (names|window|round trips)", said)


def test_large_answers_are_a_cause_although_their_questions_recur():
    colours, fonts = analyse(ROOT / "traces" / "xterm-ssh.xcap")["causes"][:2]
    assert "colour 212 times" in colours["name"] and "fetches 3.2 MB" in fonts["name"]


def test_a_function_is_a_cause_with_all_beneath_it():
    report = analyse("--to=settled", NAUTILUS)
    callers = {row["function"]: row["round_trips"] for row in report["callers"]}
    first, second = report["causes"][:2]
    assert callers["gtk_widget_set_tooltip_text"] == first["round_trips"] == 248
    assert callers["gdk_x11_monitor_get_workarea"] == second["round_trips"] == 156
    assert first["name"].startswith("gtk_widget_set_tooltip_text")
    assert re.match(r"74 times over.*XIGetClientPointer.*XIQueryPointer", first["detail"])

    costs = [row["cost_s"] for row in report["callers"]]
    assert costs == sorted(costs, reverse=True)
    table = run("xcapanalyse", "--to=settled", "--table=callers", NAUTILUS).stdout
    assert [row["function"] for row in csv.DictReader(io.StringIO(table))] == [
        row["function"] for row in report["callers"]
    ]


def test_a_finding_gives_the_share_of_each_call_site():
    sites = top("--to=settled", NAUTILUS)["sites"]
    assert [round(site["share"], 1) for site in sites[:2]] == [0.5, 0.4]
    assert sum(site["share"] for site in sites) == pytest.approx(1)


def test_call_sites_are_ranked_by_cost_on_the_link():
    sites = analyse(ROOT / "traces" / "ds9.xcap")["call_sites"]
    assert [site["round_trips"] for site in sites[:4]] == [1900, 534, 534, 382]
    assert sites[0]["wait_s"] < 1 < sites[0]["cost_s"]


def test_a_sequence_is_a_cause_with_its_event(record):
    cause = analyse(record(ADVICE, "sequence", "before"))["causes"][0]
    assert "after each ConfigureNotify" in cause["name"]
    assert "24 times over" in cause["detail"]
    assert "GetGeometry, TranslateCoordinates x2, QueryTree" in cause["detail"]
    assert cause["round_trips"] == 96


@pytest.mark.parametrize(
    ("trace", "kind", "waits", "said"),
    [
        (TRACES / "octave-ssh-rtt100.xcap", "polling", 921, "where the pointer is"),
        (ROOT / "traces" / "ds9.xcap", "input_context", 2288, "XMODIFIERS=@im=nothing"),
        (TRACES / "input-method.xcap", "input_method", 652, "input method"),
        (TRACES / "untrusted.xcap", "untrusted", 446, "ssh -Y"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_what_has_a_name_is_named(trace, kind, waits, said):
    finding = top(trace)
    assert (finding["kind"], finding["waits"]) == (kind, pytest.approx(waits, rel=0.02))
    assert said in finding["advice"]


@pytest.mark.parametrize("name", ["nautilus-start", "nedit-start", "featherpad"])
def test_ordinary_programs_get_no_such_name(name):
    kinds = {row["kind"] for row in analyse(TRACES / f"{name}.xcap")["findings"]}
    assert not kinds & {"untrusted", "synchronous_mode", "input_method", "selection_pieces"}


@pytest.mark.parametrize("name", ["reconnect", "synchronous", "paste", "draw-opengl", "focus"])
def test_names_need_no_stacks(record, name):
    (pair,) = (pair for pair in PAIRS if pair.name == name)
    assert top(record(*pair.command(True)))["kind"] == pair.kind


def test_a_loop_of_syncs_is_not_synchronous_mode(record):
    assert top(record(ADVICE, "sync", "before"))["kind"] == "needless_sync"


def test_asking_for_the_focus_is_not_a_sync():
    findings = analyse(TRACES / "nedit-start.xcap")["findings"]
    finding = next(row for row in findings if row["request"] == "GetInputFocus")
    assert finding["waits"] > 60
    assert "keyboard focus" in finding["advice"]
    assert "XSync" not in finding["advice"]


def test_advice_speaks_the_callers_api():
    assert "prefetch" not in all_advice(ROOT / "traces" / "gtk3-demo.xcap")
    assert "beyond the program's reach" in all_advice(ROOT / "traces" / "gtk3-demo.xcap")
    for name, program in (("featherpad", "featherpad"), ("octave-ssh-rtt100", "octave-gui")):
        advice = all_advice(f"--connection={program}", TRACES / f"{name}.xcap")
        assert "then read the replies" in advice
        assert not re.search(r"XInternAtoms|XGetAtomNames|XSync|GDK_", advice)


def test_a_call_inside_a_library_is_said_to_be(record):
    assert "come from libgtk-4.so.1" in top(NAUTILUS)["advice"]
    assert "come from" not in top(record(ADVICE, "pointer", "before", options=STACKS))["advice"]


def test_drawing_glyphs_uploads_none(record):
    text = "seq -f %070g 10000; sleep 0.2"
    findings = analyse(record("xterm", "-fa", "Mono", "-e", "sh", "-c", text, options=STACKS))[
        "findings"
    ]
    (drawn,) = (row for row in findings if "CompositeGlyphs" in row["request"])
    assert "lines that changed" in drawn["advice"]
    assert "glyph sets" not in drawn["advice"]


@pytest.mark.sniffs
def test_compression_is_not_offered_twice(tmp_path):
    trace = tmp_path / "ssh.xcap"
    options = ["--link", "rtt=10ms,rate=10Mbit", "--via", "ssh-compressed", "-o", trace]
    run("xcaplab", "run", *options, "--", ADVICE, "icons", "before")
    assert "compressed already" in words(trace)
    assert "ssh -C" not in all_advice(trace)


def test_a_scripts_own_functions_are_the_causes(record):
    report = analyse(
        record("/usr/bin/python3", ROOT / "tests" / "relay" / "pointer.py", options=STACKS)
    )
    causes = [(row["name"], row["round_trips"]) for row in report["causes"]]
    polls = [cause for cause in causes if re.match(r"poll_\w+ \(pointer.py:\d+\)", cause[0])]
    assert [(name.split()[0], count) for name, count in polls] == [
        ("poll_pointer", 30),
        ("poll_again", 20),
    ]


def test_event_waits_and_images_have_call_sites(record):
    assert "put_image" in top(record(ADVICE, "images", "before", options=STACKS))["call_site"]
    habits = ADVICE.with_name("habits")
    assert (
        "wait_for_properties"
        in top(record(habits, "event_wait", "bad", options=STACKS))["call_site"]
    )


def test_missing_frames_are_said_to_be(record, tmp_path):
    script = tmp_path / "script.tcl"
    script.write_text("update; exit\n")
    assert "Tcl functions are missing" in words(record("wish", script, options=STACKS))


def test_one_server_is_not_another():
    assert "(atom 300)" in top(TRACES / "two-servers-atoms.pcap")["advice"]
    kinds = [row["kind"] for row in analyse(TRACES / "two-servers-grab.pcap")["findings"]]
    assert kinds[0] == "slow_server"
    assert "server_grab" not in kinds


@pytest.mark.parametrize("trace", REAL, ids=lambda path: path.name)
def test_the_report_is_short_and_leads_with_the_causes(trace):
    lines = run("xcapanalyse", trace).stdout.splitlines()
    headings = [line.split()[0] for before, line in itertools.pairwise(lines) if not before]
    assert len(lines) <= 80
    assert max(map(len, lines)) <= 80
    assert headings[:3] == ["Main", "Network", "Round"]
    assert any("has no cause named" in line for line in lines[:25])
    assert not re.search(r"\bhere\b|\bfault", " ".join(lines))


def test_the_end_of_a_run_in_the_laboratory_is_no_gap():
    report = analyse(ROOT / "traces" / "xterm-ssh.xcap")
    assert (report["caveats"], report["at_least"]) == ([], [])


def on_terminal(columns, *args):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = {**os.environ, "NO_COLOR": "1"}
    with subprocess.Popen([BUILD / "xcapanalyse", *args], stdout=theirs, env=env):
        os.close(theirs)
        text = b""
        try:
            while chunk := os.read(ours, 65536):
                text += chunk
        except OSError:
            os.close(ours)
    return text.decode()


@pytest.mark.parametrize("columns", [50, 64, 100])
def test_it_fits_the_terminal_and_breaks_no_name(columns):
    text = on_terminal(columns, "--all", NAUTILUS)
    # A command is left on one line, to be pasted.
    lines = [line for line in text.splitlines() if not re.match(r"  \S.*nautilus$", line)]
    assert columns - 8 < max(map(len, lines)) <= columns
    report = analyse(NAUTILUS)
    waited_for = {name for name, row in report["by_request"].items() if " " not in name}
    assert waited_for <= set(text.split())


def test_errors_that_the_relay_provokes_are_marked():
    assert "caused by xcap" in words("--all", TRACES / "featherpad.xcap")
    assert "caused by xcap" not in words("--all", ROOT / "traces" / "gtk3-demo.xcap")
