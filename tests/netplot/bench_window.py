"""Times the real window: its frames and its list at ten million messages, and a change of link.

Run it as scripts/isolated python3 tests/netplot/bench_window.py. It prints Markdown.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from support import run, xvfb
from test_window import DATA, MOUSEPAD, NAUTILUS, viewing, window_environment

REPEATS = 30


def frame_ms(viewer, command, after):
    """The main thread's CPU time for a command and the frame that shows it."""
    viewer.catch_up()
    viewer.do(command)
    viewer.expect(after)
    return int(viewer.expect(r"drawn: (\d+)")[1]) / 1000


def cpu_ms(viewer):
    ticks = Path(f"/proc/{viewer.process.pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) * 1000 / os.sysconf("SC_CLK_TCK")


def show(name, times):
    print(f"| {name} | {statistics.median(times):.1f} ms | {max(times):.1f} ms |", flush=True)


def large(environment):
    trace = Path(run("tests/netplot/write-sample", 5_000_000, 1, 0).stdout.strip())
    try:
        with viewing(environment, trace) as viewer:
            viewer.expect(r"list: from 0 of 10000000")
            for name, keys in (
                ("zooming", ["plus"] * 15 + ["minus"] * 10),
                ("panning", ["Right"] * REPEATS),
            ):
                show(
                    f"Ten million messages: {name}",
                    [frame_ms(viewer, f"key {key}", ": view:") for key in keys],
                )
            viewer.do("key alt+m")
            viewer.click("messages", row=0)
            time.sleep(3)
            show(
                "Ten million messages: scrolling the list",
                [frame_ms(viewer, "click 5", "list:") for _ in range(REPEATS)],
            )
            viewer.view("key Escape Home")
            viewer.do("key l")
            show(
                "The same, while a link is predicted",
                [frame_ms(viewer, f"key {key}", ": view:") for key in ["plus", "minus"] * 3],
            )
            show(
                "Ten million messages: the prediction",
                [int(viewer.last(r"read again: (\d+)")[1]) / 1000],
            )
    finally:
        trace.unlink()


def links(environment, trace):
    with viewing(environment, trace) as viewer:
        times, began_ms = [], cpu_ms(viewer)
        for _ in range(12):
            viewer.do("key l")
            read_us = int(viewer.expect(r"read again: (\d+)")[1])
            times.append((read_us + int(viewer.expect(r"drawn: (\d+)")[1])) / 1000)
            time.sleep(0.3)
        show(f"Changing the link, with its frame: {trace.name}", times)
        each_ms = (cpu_ms(viewer) - began_ms) / len(times)
        print(f"| Its CPU time, in all threads | {each_ms:.1f} ms | |")


def main():
    print("| In the window | Median | Worst |\n|---|---|---|")
    with xvfb() as number, tempfile.TemporaryDirectory() as home:
        environment = window_environment(f":{number}", home)
        for trace in DATA.parents[1] / "traces" / "ds9.xcap", NAUTILUS, MOUSEPAD:
            links(environment, trace)
        large(environment)


if __name__ == "__main__":
    main()
