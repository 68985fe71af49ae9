"""Drives the real window with xdotool, and reads what it shows from its debugging messages."""

import contextlib
import dataclasses
import os
import queue
import re
import subprocess
import threading

import pytest
from PIL import Image, ImageGrab
from support import BUILD, DATA, analyse, run, xvfb

pytestmark = pytest.mark.skipif(not (BUILD / "netplot-window").exists(), reason="built without GTK")
XTERM = DATA / "apps" / "xterm-rtt100.pcap.gz"
MOUSEPAD = DATA.parent / "analyse" / "traces" / "mousepad-driven-local.xcap"
NAUTILUS = DATA.parent / "analyse" / "traces" / "nautilus-start.xcap"
ROUND_TRIPS, REQUESTS = 1, 2
ROW = 22


@dataclasses.dataclass
class Axis:
    low: float
    high: float
    start: float
    end: float

    def pixel(self, value):
        return round(self.start + (value - self.low) / self.span * (self.end - self.start))

    def value(self, pixel):
        return self.low + (pixel - self.start) / (self.end - self.start) * self.span

    @property
    def span(self):
        return self.high - self.low

    @property
    def middle(self):
        return round((self.start + self.end) / 2)


class Viewer:
    def __init__(self, process, environment):
        self.process, self.environment = process, environment
        self.lines, self.seen = queue.Queue(), []
        threading.Thread(target=lambda: [*map(self.lines.put, process.stdout)], daemon=True).start()
        self.x = self.y = self.actions = None
        self.view()
        self.id = self.do("search --sync --onlyvisible --class netplot").split()[0]
        self.do(f"windowfocus --sync {self.id}")

    def do(self, command):
        words = ["xdotool", *command.split()]
        return subprocess.check_output(words, env=self.environment, text=True, timeout=30)

    def expect(self, pattern):
        while True:
            self.seen.append(self.lines.get(timeout=30))
            if found := re.search(pattern, self.seen[-1]):
                return found

    def click(self, name, row=None):
        """Clicks a widget, or a row of a list, wherever the window last said that it is."""
        self.catch_up()
        left, top, width, height = map(int, self.last(rf"widget: {name} (.*)")[1].split())
        y = top + height // 2 if row is None else top + ROW * row + ROW // 2
        self.do(f"mousemove {left + width // 2} {y} click 1")

    def catch_up(self):
        while not self.lines.empty():
            self.seen.append(self.lines.get())

    def last(self, pattern):
        """The latest line so far that matches, or else the next."""
        matches = (re.search(pattern, line) for line in reversed(self.seen))
        return next(filter(None, matches), None) or self.expect(pattern)

    def view(self, command=None, until=lambda x: True):
        """Runs a command, waits for the picture that follows, and returns its time axis."""
        if command:
            self.do(command)
        while True:
            parts = [part.split() for part in self.expect(": view: (.*)")[1].split("; ")]
            axes = {each[0]: Axis(*map(float, each[1:3] + each[4:6])) for each in parts}
            self.x, self.actions = axes.pop("x"), axes.pop("actions", None)
            self.y = {int(name[1:]): axis for name, axis in axes.items()}
            if until(self.x):
                return self.x


def drag(x1, y1, x2, y2, button=1):
    return f"mousemove {x1} {y1} mousedown {button} mousemove {x2} {y2} mouseup {button}"


@pytest.fixture(scope="module")
def display():
    with xvfb() as number:
        yield f":{number}"


@pytest.fixture
def environment(display, tmp_path):
    return window_environment(display, tmp_path)


def window_environment(display, home):
    return {
        **os.environ,
        "DISPLAY": display,
        "HOME": str(home),
        "GDK_BACKEND": "x11",
        "GSETTINGS_BACKEND": "memory",
        "GIO_USE_VFS": "local",
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        "NO_AT_BRIDGE": "1",
        "G_MESSAGES_DEBUG": "netplot",
        # GTK never frees a list node of the window of keys, which LeakSanitizer would see.
        "G_SLICE": "",
    }


@contextlib.contextmanager
def viewing(environment, *args, **options):
    command = [BUILD / "netplot", "--size", "1200x800", *args]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, **output, **options) as process:
        try:
            viewer = Viewer(process, environment)
            yield viewer
            viewer.do(f"windowfocus --sync {viewer.id} key ctrl+q")
            assert process.wait(30) == 0, "".join(viewer.lines.queue)
            assert not [line for line in viewer.seen if "CRITICAL" in line]
        finally:
            process.kill()


@pytest.fixture
def viewer(environment):
    with viewing(environment, XTERM) as opened:
        yield opened


def test_drags_zoom_and_clicks_go_back(viewer):
    whole, heights = viewer.x, viewer.y[REQUESTS]
    left, right, top, bottom = whole.pixel(5), whole.pixel(10), heights.end + 40, heights.start - 20
    boxed = viewer.view(drag(left, top, right, bottom))
    assert (boxed.low, boxed.high) == pytest.approx((whole.value(left), whole.value(right)))
    assert viewer.y[REQUESTS].high == pytest.approx(heights.value(top), abs=1)

    heights = viewer.y[REQUESTS]
    assert viewer.view(drag(boxed.start - 20, top, boxed.start - 20, bottom)) == boxed
    assert viewer.y[REQUESTS].low == pytest.approx(heights.value(bottom), abs=1)

    below = viewer.y[3].start + 12
    narrow = viewer.view(drag(boxed.pixel(6), below, boxed.pixel(7), below))
    assert (narrow.low, narrow.high) == pytest.approx((6, 7), abs=0.01)
    assert viewer.y[ROUND_TRIPS].span < 15

    assert [viewer.view(f"mousemove {left} {top} click 1") for _ in "123"] == [boxed, boxed, whole]


def test_the_wheel_middle_button_and_keys_zoom_and_pan(viewer):
    whole, height = viewer.x, viewer.y[REQUESTS].middle
    at = whole.pixel(20)
    near = viewer.view(f"mousemove {at} {height} click 4")
    assert near.span < whole.span
    assert near.value(at) == pytest.approx(whole.value(at))

    panned = viewer.view(drag(at - 100, height, at, height, button=2))
    assert (panned.span, panned.value(at)) == pytest.approx((near.span, near.value(at - 100)))
    assert viewer.view("key plus").span == pytest.approx(near.span / 2)
    assert viewer.x.low < viewer.view("key Right").low
    assert viewer.view("key Home") == whole
    viewer.view("key 2")
    assert ROUND_TRIPS not in viewer.y


def test_search_steps_through_matches_and_shows_each(viewer):
    total = analyse(XTERM)["by_request"]["QueryFont"]["count"]
    viewer.do("key ctrl+f type queryfont")
    for key, number in ("Return", 1), ("Return", 2), ("shift+Return", 1), ("ctrl+shift+g", total):
        viewer.do(f"key {key}")
        assert viewer.expect("search: (.*)")[1] == f"{number} of {total}"
        view = viewer.view()
        viewer.expect("card: QueryFont request")
        assert view.low < float(viewer.expect(r"at ([\d.]+) s")[1]) < view.high < view.low + 3


def test_a_selection_has_the_figures_of_xcapanalyse(viewer):
    height = viewer.y[REQUESTS].middle
    viewer.do(drag(viewer.x.pixel(2), height, viewer.x.pixel(12), height, button=3))
    begin, end = viewer.expect(r"statistics: (\S+) s to (\S+) s").groups()
    assert (float(begin), float(end)) == pytest.approx((2, 12), abs=0.05)
    report = analyse("--from", begin, "--to", end, XTERM)
    colours = report["by_request"]["AllocColor"]
    assert int(viewer.expect(r"^Requests\t(\d+)")[1]) == report["requests"]
    assert int(viewer.expect(r"^Round trips\t(\d+)")[1]) == report["round_trips"]
    shown = viewer.expect(r"AllocColor\t(\d+)\t(\S+) s").groups()
    assert shown == (str(colours["round_trips"]), f"{colours['wait_s']:.1f}")


def test_a_finding_leads_to_its_request(viewer, display):
    whole = viewer.x
    viewer.click("finding_1")
    found = viewer.view(until=lambda x: x != whole)
    assert whole.low < found.low < 5 and found.high > 26
    viewer.do(f"mousemove {found.middle} {viewer.y[ROUND_TRIPS].middle}")
    viewer.expect("card: AllocColor request")
    assert float(viewer.expect(r"Round trip: waited (\d+) ms")[1]) == pytest.approx(100, abs=2)
    strip = (found.middle, viewer.y[0].middle)
    assert ImageGrab.grab(xdisplay=display).getpixel(strip) == (0, 0x72, 0xB2)


def test_the_theme_changes_quietly_after_the_list_of_keys(viewer, display):
    viewer.do("key question")
    keys = viewer.do("search --sync --onlyvisible --name ^netplot$").split()[0]
    viewer.do(f"windowfocus --sync {keys} key Escape")
    while keys in viewer.do("search --onlyvisible --class netplot").split():
        pass
    viewer.view(f"windowfocus --sync {viewer.id} key d")
    viewer.view("key plus")
    paper = (round(viewer.x.end) + 8, viewer.y[REQUESTS].middle)
    assert max(ImageGrab.grab(xdisplay=display).getpixel(paper)) < 50


def test_an_xplot_file_zooms_and_is_saved(environment, tmp_path):
    plot, picture = tmp_path / "a.xpl", tmp_path / "saved.png"
    # The file chooser outgrows GLib's first table of quarks, which GLib then leaks on purpose.
    environment["ASAN_OPTIONS"] = "detect_leaks=0"
    plot.write_text("double double\nline 0 0 100 50\n")
    with viewing(environment, plot) as viewer:
        x, y = viewer.x, viewer.y[0]
        zoomed = viewer.view(drag(x.pixel(20), y.pixel(10), x.pixel(40), y.pixel(30)))
        assert (zoomed.low, viewer.y[0].high) == pytest.approx((20, 30), abs=0.2)
        viewer.do("key ctrl+s")
        dialog = viewer.do("search --sync --onlyvisible --name ^Save").split()[0]
        viewer.do(f"windowfocus --sync {dialog} key ctrl+a type {picture}")
        viewer.do("key Return")
        viewer.expect("saved: ")
    with Image.open(picture) as image:
        assert image.width > 1000


def test_a_click_on_a_strip_chooses_its_connection(environment):
    with viewing(environment, DATA / "apps" / "emacs-rtt20.pcap.gz") as viewer:
        assert viewer.y[ROUND_TRIPS].high > 400
        name = f"{viewer.x.start - 15:.0f} {viewer.y[0].end + 8:.0f}"
        viewer.view(f"mousemove {name} click 1", until=lambda x: x.high < 0.5)
        assert viewer.y[ROUND_TRIPS].high < 10


def test_two_clicks_lead_from_the_slowest_action_to_its_function(environment):
    with viewing(environment, MOUSEPAD) as viewer:
        viewer.click("actions", row=0)
        action = viewer.view(until=lambda x: x.span < 3)
        assert action.low < 13.52 < action.high
        viewer.expect("totals: In view")
        assert viewer.expect(r"callers: (\w+)")[1].startswith(("gtk_", "mousepad_"))
        viewer.do("key ctrl+f type mousepad_dialogs_open")
        viewer.expect("flame: mousepad_dialogs_open")
        viewer.do("key Return")
        viewer.expect("details: ")
        viewer.expect("^mousepad_dialogs_open  libmousepad")


def test_one_click_predicts_and_the_next_chooses_the_costliest_function(environment):
    report = analyse("--predict", "rtt=100ms,rate=10Mbit", NAUTILUS)
    costs = {caller["function"]: caller for caller in report["callers"]}
    tooltip = costs["gtk_widget_set_tooltip_text"]
    with viewing(environment, NAUTILUS) as viewer:
        recorded = viewer.x
        viewer.click("link_100ms")
        predicted = viewer.view(until=lambda x: x != recorded)
        assert predicted.high == pytest.approx(report["predictions"][0]["duration_s"], rel=0.02)
        assert (
            viewer.expect("callers: (.*)")[1] == f"{tooltip['function']}, {tooltip['cost_s']:.1f} s"
        )
        viewer.click("callers", row=0)
        viewer.expect(f"flame: {tooltip['function']}")
        viewer.expect(f"list: from 0 of {tooltip['round_trips']}$")
        viewer.do("key ctrl+l type rtt=1s")
        viewer.view("key Return", until=lambda x: x.high > 700)
        viewer.do("key ctrl+l type fast")
        viewer.do("key Return")
        viewer.expect("notice: .*fast")
        viewer.view("key l", until=lambda x: x == recorded)


def test_the_list_and_the_plot_follow_one_another(viewer):
    viewer.view("key alt+m End", until=lambda x: x.low > 25)
    first, length = map(int, viewer.last(r"list: from (\d+) of (\d+)").groups())
    assert length - 20 < first < length
    viewer.view("key Escape Home", until=lambda x: x.low < 0)
    viewer.do(f"mousemove {viewer.x.pixel(15)} {viewer.y[ROUND_TRIPS].middle}")
    viewer.expect("details: AllocColor request")
    assert 0.2 < int(viewer.expect(r"list: from (\d+)")[1]) / length < 0.8
    viewer.click("messages", row=0)
    assert viewer.view(until=lambda x: x.span < 3).low == pytest.approx(14, abs=1)


def test_dragging_a_heading_resizes_the_plots(viewer):
    before, x = viewer.y, viewer.x.middle
    heading = round(before[REQUESTS].end) - 12
    viewer.view(drag(x, heading, x, heading + 30))
    assert viewer.y[ROUND_TRIPS].start == pytest.approx(before[ROUND_TRIPS].start + 30, abs=1)
    assert viewer.y[REQUESTS].start == pytest.approx(before[REQUESTS].start, abs=2)


def test_a_comparison_says_what_changed(environment):
    fixed = DATA / "apps" / "xterm-rtt100-fixed.pcap.gz"
    with viewing(environment, "--compare", XTERM, fixed) as viewer:
        assert viewer.x.high == pytest.approx(analyse(XTERM)["duration_s"], rel=0.05)
        assert viewer.last("AllocColor +212 > 0")


def test_a_recording_is_followed_until_the_user_zooms(environment, tmp_path):
    trace = tmp_path / "live.xcap"
    script = "xprop -root; while read -r _; do sleep 0.2; xprop -root; done"
    command = [BUILD / "xcap", "-o", trace, "--", "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=environment, **pipes) as recorder:
        recorder.stdout.readline()
        with viewing(environment, "--follow", trace) as viewer:
            first = viewer.x
            recorder.stdin.write(b"\n")
            later = viewer.view(until=lambda x: x.high > first.high + 0.1)
            zoomed = viewer.view("key plus", until=lambda x: x.span < later.span)
            recorder.communicate(b"\n", timeout=30)
            assert viewer.view("key 3").high == zoomed.high
            viewer.view("key Home", until=lambda x: x.high > later.high + 0.1)


def test_a_missing_file_fails_in_the_terminal(environment):
    assert "absent.xcap" in run("netplot", "absent.xcap", status=1, env=environment).stderr
