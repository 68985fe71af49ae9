"""Clicks and keys in recordings of real programs. test-actions.c has made-up sessions."""

import re
import statistics
from pathlib import Path

from pytest import approx
from support import ROOT, analyse, run

TRACES = Path(__file__).parent / "traces"
MOUSEPAD_LOCAL = TRACES / "mousepad-driven-local.xcap"
MOUSEPAD_SLOW = TRACES / "mousepad-driven-rtt50.xcap"


def between(actions, begin_s, end_s):
    return [each for each in actions if begin_s <= each["begin_s"] <= end_s]


def predicted_s(action):
    return action["predictions"][0]["done_s"]


def test_a_menu_and_a_dialog_on_a_slow_link():
    actions = analyse(MOUSEPAD_SLOW)["actions"]
    alt, menu = between(actions, 16, 17)
    assert alt["done_s"] is None
    assert (menu["done_s"], menu["round_trips"]) == (approx(3.45, abs=0.05), 69)
    # The dialog is painted 2.2 s after the press, and twice more as its list is filled. The
    # repaints that come a second and two seconds later are a timer's.
    _, dialog = between(actions, 35, 36)
    assert 2 < dialog["first_paint_s"] <= 2.2 <= dialog["done_s"] < 2.55


def test_turns_of_the_wheel_do_not_queue_behind_an_animation():
    turns = between(analyse(MOUSEPAD_SLOW)["actions"], 30, 32)
    assert [each["done_s"] for each in turns] == [approx(0.062, abs=0.013)] * 10


def test_a_local_recording_predicts_the_menu_and_the_keys():
    actions = analyse("--predict", "rtt=50ms", MOUSEPAD_LOCAL)["actions"]
    assert predicted_s(between(actions, 4.63, 5)[0]) == approx(3.45, rel=0.05)
    keys = between(actions, 8, 10)
    assert len(keys) == 17
    assert statistics.median(map(predicted_s, keys)) == approx(0.052, rel=0.05)


def test_typing_costs_no_more_than_the_slow_link_bears_out():
    """Each key sets a property, and the event that follows is no wait."""
    local = analyse("--predict", "rtt=50ms", "--from", 8.3, "--to", 9.5, MOUSEPAD_LOCAL)
    slow = analyse("--from", 25.2, "--to", 26.4, MOUSEPAD_SLOW)
    for report in (local, slow):
        assert (report["event_waits"], report["findings"]) == (0, [])


def test_the_text_shows_typing_only_as_a_whole():
    text = run("xcapanalyse", "--all", MOUSEPAD_SLOW).stdout
    assert "typing, 17 keys" in run("xcapanalyse", MOUSEPAD_SLOW).stdout
    assert not re.search(r"\b2[56]\.\d s +key", text)


def test_the_users_pauses_are_not_put_down_to_the_program():
    def verdict(*options):
        return " ".join(run("xcapanalyse", *options, MOUSEPAD_SLOW).stdout.split())

    paused = verdict("--from", 15.5, "--to", 24)
    assert "includes the pauses" in paused and "own work" not in paused
    assert re.search(r"As recorded, [34]\.\d s goes on those waits", paused)
    actions = analyse(MOUSEPAD_SLOW)["actions"]
    menu = verdict("--action", 1 + actions.index(between(actions, 16, 17)[1]))
    assert "pauses" not in menu and re.search(r"9\d% of the time goes on those waits", menu)


def test_a_doubt_about_actions_takes_back_the_trust():
    text = run("xcapanalyse", "-c", 1, "--predict=rtt=100ms", TRACES / "drop.xcap").stdout
    assert "! Trust these figures only" in text


def test_presses_that_another_process_draws():
    actions = analyse(TRACES / "chromium-driven-local.xcap")["actions"]
    assert len(actions) == 34
    assert [round(each["begin_s"], 1) for each in actions if not each["done_s"]] == [9.3, 18.1]
    assert all(0.004 < each["done_s"] < 0.012 for each in between(actions, 12, 14.1))


def test_start_ups_and_idle_cursors_have_no_actions():
    for trace in [TRACES / "nedit-start.xcap", *(ROOT / "traces").glob("*.xcap")]:
        assert analyse(trace)["actions"] == [], trace
    assert analyse("--from", 7, "--to", 12, MOUSEPAD_SLOW)["actions"] == []


def test_a_drop_into_another_program_is_one_drag():
    """The pointer moves 160 times, 50 ms apart, and the button is let go 8 s later."""
    report = analyse("--predict", "rtt=100ms", TRACES / "drop.xcap")
    (drag,) = (each for each in report["actions"] if each["mark"] == "dropping")
    assert (drag["input"], drag["frames_per_s"]) == ("drag", approx(19, abs=1.5))
    assert drag["lag_s"] < 0.02 and drag["done_s"] == approx(16.5, abs=0.7)
    assert any("lag is rough" in text for text in report["caveats"])
    (slow,) = drag["predictions"]
    assert slow["lag_s"] > 0.3 and slow["frames_per_s"] < 5
