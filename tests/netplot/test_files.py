"""netplot -o: the pictures and xplot files that it writes, and what it refuses."""

import gzip
import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from support import BUILD, DATA, analyse, run

XTERM = DATA / "apps" / "xterm-rtt100.pcap.gz"
SERIAL = DATA / "known" / "serial-40.pcap.gz"
DEMOS = sorted(Path("/usr/share/doc/xplot-xplot.org").glob("demo.*"))
ROUND_TRIP, CONGESTED, WINDOW_CLOSED = (0, 0x72, 0xB2), (0xE6, 0x9F, 0), (0xB8, 0x5C, 0x91)


@pytest.fixture(autouse=True)
def no_display(monkeypatch, tmp_path):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.chdir(tmp_path)


def texts(*args, **options):
    svg = run("netplot", *args, "-o", "-", "--format", "svg", text=False, **options).stdout
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_the_guilty_request_is_named_with_the_reports_figures():
    figures = analyse(XTERM)["by_request"]["AllocColor"]
    assert (
        texts(XTERM).count(f"AllocColor ×{figures['round_trips']}, {figures['wait_s']:.1f} s") == 2
    )


def test_zooming_in_names_single_messages():
    assert "QueryExtension RENDER" in texts(
        XTERM, "--from", "0", "--to", "2s", "--view", "requests"
    )


def test_png_has_the_size_scale_and_theme_asked_for():
    run("netplot", SERIAL, "-o", "a.PNG", "--size", "701 x 403", "--scale", "2", "--theme", "Dark")
    with Image.open("a.PNG") as image:
        assert image.size == (1402, 806)
        assert max(image.getpixel((1401, 805))) < 50


@pytest.mark.parametrize("name", ["serial-40", "images-3", "download-3", "stalled-1000"])
def test_a_strip_shows_each_state_for_as_long_as_the_report_says(name):
    capture = DATA / "known" / f"{name}.pcap.gz"
    report = analyse(capture)
    first, end_s = report["connections"][0], report["duration_s"]
    closed, congested = (
        first["request"][key] + first["reply"][key] for key in ("window_closed_s", "congested_s")
    )
    run("netplot", capture, "-o", "a.png", "--view", "states", "--to", end_s)
    with Image.open("a.png") as image:
        row = [image.getpixel((x, 200)) for x in range(84, 1264)]
    assert row.count(WINDOW_CLOSED) / len(row) == pytest.approx(closed / end_s, abs=0.02)
    assert row.count(CONGESTED) / len(row) == pytest.approx(congested / end_s, abs=0.02)
    assert row.count(ROUND_TRIP) > 0


@pytest.mark.parametrize(
    "args",
    [
        "ds9-rtt20",
        "ds9-rtt20 --from 48.5 --to 49",
        "emacs-rtt20 --size 500x400",
        "mousepad-rtt20 --size 320x320",
        "mousepad-rtt20 --from 0.9 --to 1.3",
        "xterm-rtt100 --from mapped",
    ],
)
def test_words_never_overlap(args):
    name, *options = args.split()
    run("netplot", DATA / "apps" / f"{name}.pcap.gz", *options, "-o", "a.pdf")
    page = subprocess.check_output(["pdftotext", "-bbox", "a.pdf", "-"], text=True)
    pattern = r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<'
    words = [(*map(float, found[:4]), found[4]) for found in re.findall(pattern, page)]
    assert len(words) > 30
    for a, b in itertools.combinations(words, 2):
        beside = min(a[2], b[2]) <= max(a[0], b[0]) + 0.5
        assert beside or abs((a[1] + a[3]) - (b[1] + b[3])) / 2 >= 11, (a, b)


def test_caveats_are_in_the_picture():
    capture = DATA / "wire" / "cut-short.pcap"
    caveats = analyse(capture)["caveats"]
    assert caveats and set(caveats) <= set(texts(capture))


def test_with_nothing_to_plot_it_names_the_cause():
    Path("empty.pcap").write_bytes(gzip.decompress(SERIAL.read_bytes())[:24])
    run("xcap", "-r", SERIAL, "-o", "a.xcap")
    Path("cut.xcap").write_bytes(Path("a.xcap").read_bytes()[:-200])
    assert "Unix socket" in run("netplot", "empty.pcap", "-o", "a.png", status=1).stderr
    assert "cut short" in run("netplot", "cut.xcap", "-o", "a.png", status=1).stderr


def test_a_connection_is_chosen_by_number_or_program():
    emacs = DATA / "apps" / "emacs-rtt20.pcap.gz"
    for choice, label in ("2", "#2"), ("Emacs", "#3 emacs"):
        assert any(text.startswith(f"from {label} ·") for text in texts(emacs, "-c", choice))


def test_markup_and_controls_stay_text():
    title = "</text><script>&amp;<b>"
    plot = f"double double\ntitle\n{title}\nctext 0 0\na\x1b\xff\n".encode("latin-1")
    assert {title, "a\\x1b\\xff"} <= set(texts("-", input=plot))


def test_a_trace_comes_through_a_pipe():
    run("xcap", "-r", SERIAL, "-o", "a.xcap")
    assert texts("-", input=Path("a.xcap").read_bytes())[1:] == texts("a.xcap")[1:]


def test_xplots_demonstrations_open_with_either_line_ending():
    if not DEMOS:
        pytest.skip("this system installs no documentation, which holds them")
    for demo in DEMOS:
        plain = gzip.decompress(demo.read_bytes()) if demo.suffix == ".gz" else demo.read_bytes()
        Path("dos").write_bytes(plain.replace(b"\n", b"\r\n"))
        run("netplot", demo, "-o", "a.png")
        run("netplot", "dos", "-o", "b.png")
        with Image.open("a.png") as unix, Image.open("b.png") as dos:
            assert unix.tobytes() == dos.tobytes()


def test_every_plot_of_tcptrace_opens():
    capture = DATA / "known" / "stalled-1000.pcap.gz"
    Path("a.pcap").write_bytes(gzip.decompress(capture.read_bytes()))
    subprocess.run(["tcptrace", "-n", "-G", "a.pcap"], check=True, capture_output=True)
    plots = sorted(Path().glob("*.xpl"))
    titles = {plot.read_text().split("title\n")[1].split("\n")[0] for plot in plots}
    assert len(plots) > 20
    assert titles <= set(texts(*plots, "--size", "4000x3000"))


def test_an_exported_trace_holds_every_message_and_opens_again():
    report = analyse(SERIAL)
    run("netplot", SERIAL, "-o", "a.xpl")
    trips, requests, replies = Path("a.xpl").read_text().split("new_plotter\n")
    assert trips.count("\nltext ") == report["round_trips"]
    assert requests.count("\nuarrow ") == report["requests"]
    assert replies.count("\nInternAtom\n") == 40
    assert "Requests from #1" in texts("a.xpl")


@pytest.mark.parametrize(
    ("args", "status", "complaint"),
    [
        (["absent.xcap"], 1, "absent.xcap"),
        (["bad.xpl"], 1, 'bad.xpl: line 3: "lien" is not'),
        (["cut.xpl.gz"], 1, "damaged or cut short"),
        (["bad.xpl", SERIAL], 1, "open them apart"),
        ([SERIAL, "--from", "99"], 1, "past the end"),
        ([SERIAL, "--from", "0.5", "--to", "0.1"], 1, "earlier than"),
        ([SERIAL, "--to", "mapped"], 1, 'no "mapped" milestone'),
        ([SERIAL, "-c", "9"], 1, 'no connection "9"'),
        ([SERIAL, "--from", "soon"], 1, "no time, milestone or mark"),
        ([SERIAL, "--view", "pie"], 2, '"pie" is not'),
        ([SERIAL, "--size", "big"], 2, "such as 1920x1080"),
        ([SERIAL, "--size", "99999x500"], 2, "at most 16384"),
        ([SERIAL, "-o", "a.jpg"], 2, "--format"),
        ([SERIAL, "-o", "/dev/full", "--format", "png"], 1, "No space left"),
        ([SERIAL, "-o", "/dev/full", "--format", "xpl"], 1, "No space left"),
        (["bad.xpl", "-o", "bad.xpl"], 2, "displace"),
        ([], 2, "name a trace"),
    ],
)
def test_bad_input_gets_one_message_and_displaces_nothing(args, status, complaint):
    Path("bad.xpl").write_text("double double\ndot 1 1\nlien 1 2 3 4\n")
    Path("cut.xpl.gz").write_bytes(gzip.compress(b"double double\n" + b"dot 1 1\n" * 99)[:-12])
    Path("a.png").write_text("older")
    output = [] if "-o" in args else ["-o", "a.png"]
    assert complaint in run("netplot", *args, *output, status=status).stderr.splitlines()[0]
    assert sorted(os.listdir()) == ["a.png", "bad.xpl", "cut.xpl.gz"]
    assert Path("a.png").read_text() == "older"


@pytest.mark.skipif(not shutil.which("update-mime-database"), reason="no shared-mime-info")
def test_installing_registers_the_type_of_traces(tmp_path):
    data = Path(__file__).parents[2] / "netplot" / "data"
    for folder in "mime/packages", "applications":
        Path("share", folder).mkdir(parents=True)
    shutil.copy(data / "xcap.xml", "share/mime/packages")
    prefix = {**os.environ, "MESON_INSTALL_PREFIX": str(tmp_path)}
    subprocess.run([data / "register", "share"], env=prefix | {"DESTDIR": "/staged"}, check=True)
    assert not Path("share/mime/globs2").exists()
    subprocess.run([data / "register", "share"], env=prefix | {"DESTDIR": ""}, check=True)
    assert "application/x-xcap:*.xcap" in Path("share/mime/globs2").read_text()


def test_without_a_display_or_a_window_it_suggests_a_picture():
    assert "-o plot.png" in run("netplot", SERIAL, status=1).stderr
    alone = shutil.copy(BUILD / "netplot", Path.cwd())
    assert "no window" in run(alone, SERIAL, status=1).stderr
