"""Compares the times of clicks and keys: on the laboratory's screen, in its trace, as predicted."""

import dataclasses
import json
import statistics

from measure import table
from sessions import SCORED, TRACED
from support import analyse


@dataclasses.dataclass
class Step:
    """The median over a step's presses of each time; None if it is unknown for most of them."""

    name: str
    rtt_s: float
    screen_s: float | None
    traced_s: float | None
    predicted_s: float | None
    traced_rate: float | None
    predicted_rate: float | None

    @property
    def agrees(self):
        known = self.screen_s is not None and self.traced_s is not None
        return known and abs(self.traced_s - self.screen_s) <= max(self.screen_s / 10, self.rtt_s)

    @property
    def error(self):
        truth_s = self.screen_s if self.name in SCORED else self.traced_s
        known = truth_s and self.predicted_s is not None
        return self.predicted_s / truth_s - 1 if known else None


def median(values):
    known = [value for value in values if value is not None]
    return statistics.median(known) if known and 2 * len(known) >= len(values) else None


def wait_s(times):
    return times["done_s"] if times.get("lag_s") is None else times["lag_s"]


def pressed(actions, name):
    """A modifier's press comes just before that of its key."""
    mine = [each for each in actions if each["mark"] == name]
    if name == "resizing":
        return [each for each in mine if each["input"] == "resize"]
    return mine[-1:] if name == "dialog" else mine


def steps(session, link, lab_trace, lab_figures, local_trace):
    figures = json.loads(lab_figures.read_text())
    traced = analyse(lab_trace)["actions"]
    local = analyse("--predict", link, local_trace)["actions"]
    for name in (mark for mark, _ in session.steps if mark in SCORED + TRACED):
        there = pressed(traced, name)
        predicted = [each["predictions"][0] for each in pressed(local, name)]
        shown = pressed(figures["actions"], name) if name in SCORED else []
        yield Step(
            name,
            figures["achieved_rtt_s"],
            median([each["done_s"] for each in shown]),
            median([wait_s(each) for each in there]),
            median([wait_s(each) for each in predicted]),
            median([each.get("frames_per_s") for each in there]),
            median([each.get("frames_per_s") for each in predicted]),
        )


def figure(value, unit="s", digits=3):
    return "n/a" if value is None else f"{value:.{digits}f} {unit}"


def share(error):
    return "n/a" if error is None else f"{error:+.1%}"


def median_miss(found):
    """A figure that is unknown counts as wrong."""
    return statistics.median(
        float("inf") if each.error is None else abs(each.error) for each in found
    )


def show(rows):
    """Each row is a session, a link and a Step."""
    scored = [row for row in rows if row[2].name in SCORED]
    others = [row for row in rows if row[2].name in TRACED]
    if scored:
        header = "Toolkit", "Link", "Action", "Screen", "Trace", "Agree", "Predicted", "Error"
        lines = (
            (session.toolkit, link, step.name, figure(step.screen_s), figure(step.traced_s))
            + ("yes" if step.agrees else "NO", figure(step.predicted_s), share(step.error))
            for session, link, step in scored
        )
        table("Clicks and keys", header, lines)
        found = [step for _, _, step in scored]
        print(
            f"\nThe trace is within 10% or one round trip of the screen in "
            f"{sum(step.agrees for step in found)} of {len(found)}. "
            f"Median error of the prediction: {median_miss(found):.1%}.\n"
        )
    if others:
        header = "Toolkit", "Link", "Action", "Trace", "Frames", "Predicted", "Frames", "Error"
        lines = (
            (session.toolkit, link, step.name)
            + (figure(step.traced_s), figure(step.traced_rate, "/s", 1))
            + (figure(step.predicted_s), figure(step.predicted_rate, "/s", 1), share(step.error))
            for session, link, step in others
        )
        table("Lag in fast typing and drags", header, lines)
        print(f"\nMedian error of the prediction: {median_miss(row[2] for row in others):.1%}.\n")
