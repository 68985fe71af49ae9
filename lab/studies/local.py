#!/usr/bin/python3
"""Repeats MicroXwin's "Performance": x11perf's figures for a local server, beside a trace's."""

import csv
import os
import re

from study import analyse, figure, run, study, table

# x11perf's options, and the request that they repeat.
TESTS = {
    "-prop": "GetProperty",
    "-shmput100": "MIT-SHM:PutImage",
    "-sync -shmput100": "MIT-SHM:PutImage",
    "-putimage100": "PutImage",
    "-sync -putimage100": "PutImage",
}
XVFB = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1024x768x16"]


def x11perf(name: str, options: str, *tracer: str) -> tuple[int, float, float]:
    """Gives x11perf's repetitions, its rate, and its estimate of a round trip in ms."""
    output = run(name, *XVFB, *tracer, "x11perf", "-repeat", "1", "-time", "1", *options.split())
    ((repetitions, rate),) = re.findall(r"(\d+) reps @ .*\(\s*([\d.]+)/sec\)", output)
    (sync_ms,) = re.findall(r"Sync time adjustment is ([\d.]+)", output)
    return int(repetitions), float(rate), float(sync_ms)


def traced_rate(name: str, request: str, repetitions: int) -> float:
    """Times the last repetitions, which follow x11perf's trials, until a reply shows them done."""
    messages = run(name, "xcapanalyse", "--table=messages", f"{name}.xcap").splitlines()
    rows = [(row["kind"], row["name"], row["time_s"]) for row in csv.DictReader(messages)]
    sent = [i for i, row in enumerate(rows) if row[:2] == ("request", request)]
    done = next(row for row in rows[sent[-1] :] if row[0] == "reply")
    return repetitions / (float(done[2]) - float(rows[sent[-repetitions]][2]))


def measure(options: str) -> list[str]:
    name = f"x11perf{options.replace(' ', '')}"
    _, alone, sync_ms = x11perf(name, options)
    repetitions, traced, _ = x11perf(name, options, "xcap", "--local", "-o", f"{name}.xcap", "--")
    in_trace = traced_rate(name, TESTS[options], repetitions)
    # GetImage of one pixel is how x11perf waits for the server.
    wait_s = analyse(name)["by_request"]["GetImage"]["latency"]["p50_s"]
    return [f"`{options}`", *map(figure, (alone, traced, in_trace, sync_ms * 1e3, wait_s * 1e6))]


with study("xvfb xauth x11-apps"):
    # One processor, as MicroXwin had. With more, a round trip depends on where each process sits.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    table(
        "Repetitions a second, and a round trip in µs",
        ["x11perf", "Alone", "Under xcap", "In the trace", "Sync time alone", "Wait in the trace"],
        map(measure, TESTS),
    )
