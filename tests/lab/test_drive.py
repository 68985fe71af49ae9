"""xcaplab --drive, and the screenshot. The client answers a press after three round trips."""

import csv
import json

import pytest
from PIL import Image
from support import BUILD, analyse, run

pytestmark = pytest.mark.usefixtures("laboratory")

RTT_S = 0.04
CLIENT = BUILD / "tests/lab/lab-client"
OPTIONS = "--server-args=-extension GLX", "--screen", "640x600", "--link", "rtt=40ms"
POINT = "xdotool mousemove 300 300"


def drive(trace, script, *options, settle=0.3, status=0, command=(CLIENT, "blink", 3)):
    words = [*OPTIONS, "--settle", settle, "--drive", script, *options, "--", *command]
    return run("xcaplab", "run", "-o", trace, *words, status=status)


@pytest.mark.parametrize(("via", "round_trips"), [("raw", 4), ("vnc", 1)])
def test_each_press_is_timed_on_the_screen(tmp_path, via, round_trips):
    script = f"""{POINT}; xcap --mark 'a letter'; xdotool key a sleep 0.7
        xcap --mark square; xdotool click 1 sleep 0.7
        xcap --mark nothing; xdotool click 4 sleep 0.3 mousemove 600 590 key shift"""
    trace = tmp_path / "app.xcap"
    result = json.loads(drive(trace, script, "--json", "--via", via, settle=0.9).stdout)
    assert (result["ended"], result["status"], result["lower_bounds"]) == ("driven", 0, False)
    key, button, wheel = result["actions"]
    assert [(each["input"], each["mark"]) for each in result["actions"]] == [
        ("key", "a letter"),
        ("button", "square"),
        ("scroll", "nothing"),
    ]
    for action in (key, button):
        assert round_trips * RTT_S - 0.002 <= action["first_paint_s"] <= action["done_s"] < 0.7
    assert wheel["done_s"] is None
    assert result["screen_s"] < key["begin_s"]

    report = analyse(trace)
    assert len(report["connections"]) == 1  # none is xdotool's
    assert [each["round_trips"] for each in report["actions"] if each["mark"] == "square"] == [3]
    picture = Image.open(tmp_path / "app.screen.png")
    assert picture.size == (640, 600)
    assert [picture.getpixel((x, 100)) for x in (100, 300)] == [(0, 0, 0), (255, 255, 255)]
    assert "screen_action" not in run("xcapanalyse", "--all", trace).stdout


def test_presses_that_overlap_have_no_times(tmp_path):
    script = f"{POINT} click --repeat 3 --delay 30 1"
    actions = json.loads(drive(tmp_path / "app.xcap", script, "--json").stdout)["actions"]
    assert [(each["overlaps"], each["done_s"]) for each in actions] == [(True, None)] * 3


def test_a_failing_script_fails_the_run(tmp_path):
    result = drive(tmp_path / "app.xcap", "echo out; exit 7", "--json", status=7)
    assert json.loads(result.stdout)["actions"] == []
    assert "out\n" in result.stderr and "--drive ended with status 7" in result.stderr


def test_a_command_that_ends_undriven_fails_the_run(tmp_path):
    result = drive(tmp_path / "app.xcap", "true", command=(CLIENT, "sync", 1), status=1)
    assert "--drive was not run" in result.stderr


@pytest.mark.parametrize("option", ["--settle=never", "--own-display"])
def test_a_screen_that_cannot_settle_is_refused(tmp_path, option):
    assert "--drive" in drive(tmp_path / "app.xcap", "true", option, status=2).stderr


def test_a_matrix_gives_each_action_beside_its_prediction(tmp_path):
    script = f"{POINT}; xcap --mark '=square, big'; xdotool click 1"
    words = ["matrix", "-o", tmp_path, *OPTIONS, "--settle", 0.5, "--drive"]
    for _ in ("run", "resumed"):
        output = run("xcaplab", *words, script, "--", CLIENT, "blink", 3).stdout
        with open(tmp_path / "actions.csv", newline="") as file:
            (row,) = csv.DictReader(file)
        assert (row["input"], row["mark"]) == ("button", "'=square, big")
        assert min(float(row["done_s"]), float(row["predicted_done_s"])) >= 4 * RTT_S - 0.002
        assert "=square, big" in output
    assert (tmp_path / "raw_rtt-40ms_1.screen.png").exists()
    other = run("xcaplab", *words, "true", "--", CLIENT, "blink", 3, status=1)
    assert "other options" in other.stderr
