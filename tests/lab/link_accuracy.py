#!/usr/bin/python3
"""Measures how closely xcaplab's link keeps to what was asked. Run it on a quiet machine.

Every figure is taken by the client or from the trace, not from the link's own account of itself.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("XCAP_BUILD", ROOT / "build")).resolve()
CLIENT = BUILD / "tests/lab/lab-client"
SEGMENT, HEADERS, REPLY = 1448, 52, 32

# The name of a check, what is expected, what was measured, and the difference allowed.
Check = tuple[str, float, float, float]


def output_of(program: str, *args: object) -> str:
    command = [str(word) for word in (BUILD / program, *args)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def lab(trace: Path, link: str, behaviour: str, count: int) -> str:
    words = ["run", "-o", trace, "--link", link, "--", CLIENT, behaviour, count]
    return output_of("xcaplab", *words)


def delays(trace: Path) -> Iterator[Check]:
    """The mean of the round trips that a client timed, the server's own work included."""
    for asked in (1, 2, 5, 10, 20, 50, 100, 200):
        count = max(10, 500 // asked)
        times = map(float, lab(trace, f"rtt={asked}ms", "sync", count).splitlines()[:count])
        yield f"rtt={asked}ms", asked, statistics.mean(times) * 1e3, max(0.2, 0.02 * asked)


def carried_bps(trace: Path) -> float:
    """The IP bits of a stream of requests, retransmissions included, over the time until the reply
    to its last request."""
    dump = output_of("xcapanalyse", "--dump", trace)
    packets = [
        (float(time), int(length))
        for time, length in re.findall(r"([\d.]+) +1 > packet .*length=(\d+)", dump)
    ]
    (last,) = map(float, re.findall(r"([\d.]+) +1 > request GetInputFocus", dump))
    (answer,) = map(float, re.findall(r"([\d.]+) +1 < reply +GetInputFocus", dump))
    first = min(time for time, length in packets if length == SEGMENT)
    carried = sum(length + HEADERS for time, length in packets if first <= time <= last)
    return (carried + HEADERS + REPLY) * 8 / (answer - first)


def rates(trace: Path) -> Iterator[Check]:
    for asked in (10, 100, 1000, 10_000, 100_000):
        link = f"rate={asked}kbit"
        lab(trace, link, "stream", max(10, 3000 * asked // 8 // SEGMENT))
        yield link, asked, carried_bps(trace) / 1e3, 0.02 * asked


def references(trace: Path) -> Iterator[Check]:
    """Clients like those in tests/data/predict, against the durations measured for those."""
    expected = json.loads((ROOT / "tests/data/expected.json").read_text())
    for name, count in (("events", 40), ("upload", 2)):
        for link, seconds in expected[f"predict/{name}.pcap.gz"]["measured_duration_s"].items():
            lab(trace, link, name, count)
            measured = json.loads(output_of("xcapanalyse", "--json", trace))["duration_s"]
            yield f"{name} {link}", seconds, measured, 0.03 * seconds


def main() -> int:
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace")
        checks = itertools.chain(delays(trace), rates(trace), references(trace))
        for name, expected, measured, allowed in checks:
            miss = abs(measured - expected) > allowed
            misses += miss
            error = measured / expected - 1
            print(f"{name:30} {expected:10.3f} {measured:10.3f} {error:+7.2%}", "MISS" * miss)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
