"""netplot -o report.html, and the predictions and comparisons that files show."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from support import DATA, analyse, run

DS9 = DATA.parents[1] / "traces" / "ds9.xcap"
XTERM = DATA / "apps" / "xterm-rtt100.pcap.gz"
FIXED = DATA / "apps" / "xterm-rtt100-fixed.pcap.gz"
MOUSEPAD = DATA.parent / "analyse" / "traces" / "mousepad-driven-local.xcap"


class Page(HTMLParser):
    def __init__(self, *args, kind="html"):
        super().__init__()
        self.tags, self.attributes, self.pieces = set(), set(), []
        self.source = run("netplot", *args, "-o", "-", "--format", kind).stdout
        self.feed(self.source)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.pieces.append(data)


def test_the_page_is_small_and_whole_and_says_what_the_report_says():
    page, report = Page(DS9), run("xcapanalyse", DS9).stdout
    assert len(page.source.encode()) < 1_000_000
    assert not page.tags & {"script", "link", "img", "iframe", "a", "image"}
    assert not page.attributes & {"src", "href", "xlink:href"}
    assert " ".join(report.split("\n\n")[0].split()) in page.text
    assert re.search(r"Total Network Delay: .*", report)[0] in page.text
    assert "Predicted for rtt=100ms" in page.text and "XCreateIC" in page.pieces
    assert re.search(r"Recorded on \d{4}-\d\d-\d\d", page.text)
    assert f"Round trips {analyse(DS9)['round_trips']:,} in view" in page.text


def test_the_page_has_actions_and_callers_but_no_process_id_or_single_key():
    page, report = Page(MOUSEPAD, "--predict", "rtt=100ms"), analyse(MOUSEPAD)
    for words in "Predicted for rtt=100ms", "typing, as a whole", "mousepad_dialogs_open":
        assert words in page.text
    assert report["remedies"][0]["command"] in page.pieces
    assert not re.search(rf"\b{report['connections'][0]['pid']}\b", page.text)
    assert page.text.count(" key") < len(report["actions"]) / 2


def test_no_range_makes_the_page_show_typing():
    typing = MOUSEPAD, "--from", "8.2", "--to", "9"
    assert "typing, as a whole" not in Page(*typing, kind="svg").pieces
    assert "typing, as a whole" in Page(*typing).pieces


def test_a_later_file_of_a_rotation_keeps_its_connections_ids():
    trace = DATA / "rotation" / "first-release-000002.xcap"
    first = analyse(trace)["connections"][0]
    assert Page(trace, "--connection", first["id"]).text.count(f"#{first['id']}")


def test_the_pages_plot_names_no_atom_or_extension():
    near = XTERM, "--to", "2s", "--view", "requests"
    assert "QueryExtension RENDER" in Page(*near, kind="svg").pieces
    assert "QueryExtension RENDER" not in Page(*near).pieces


def test_text_from_the_wire_stays_text():
    name = "<script>&'\"</svg>"
    path = run("tests/netplot/write-sample", 40, 1, 0, name).stdout.strip()
    try:
        page = Page(path)
    finally:
        Path(path).unlink()
    assert "script" not in page.tags
    assert f"{name} over a network" in page.text


@pytest.mark.parametrize("link", ["rtt=300ms", "rtt=5ms,rate=1Mbit", "rtt=40ms,via=ssh"])
def test_a_predicted_plot_is_marked_and_waits_as_long_as_the_link_makes_it(link):
    page, report = Page(XTERM, "--predict", link, kind="svg"), analyse("--predict", link, XTERM)
    assert f"Predicted for {link}" in page.pieces
    there = float(re.search(r"([\d.]+) s there", page.text)[1])
    assert there == pytest.approx(report["predictions"][0]["duration_s"], abs=0.06)
    waited = float(re.search(r"AllocColor ×212, ([\d.]+) s", page.text)[1])
    assert waited == pytest.approx(212 * int(re.search(r"\d+", link)[0]) / 1000, rel=0.25)


def test_a_comparison_has_both_runs_and_what_changed():
    page = Page("--compare", XTERM, FIXED)
    assert {"Before", "After"} <= set(page.pieces)
    assert "AllocColor 212 > 0" in page.text


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--compare", XTERM], "two traces"),
        (["--predict", "slow", XTERM], "--predict"),
        (["--follow", XTERM], "window"),
    ],
)
def test_wrong_usage(arguments, complaint):
    assert complaint in run("netplot", *arguments, "-o", "-", status=2).stderr


def test_perfetto_has_actions_and_frames():
    events = json.loads(run("xcapanalyse", "--perfetto", MOUSEPAD).stdout)["traceEvents"]
    begun = [event["ts"] / 1e6 for event in events if event["ph"] == "b"]
    assert begun == pytest.approx(
        [each["begin_s"] for each in analyse(MOUSEPAD)["actions"]], abs=1e-3
    )
    assert sum(event["name"] == "frame" for event in events) > len(begun) / 2
