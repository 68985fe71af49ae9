#!/usr/bin/python3
"""Measures how closely xcaplab's link keeps to what was asked. Run it on a quiet machine.

Every figure is taken by the client or from the trace, not from the link's own account of itself.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("XCAP_BUILD", ROOT / "build")).resolve()
CLIENT = BUILD / "tests/lab/lab-client"

# The name of a check, what is expected, what was measured, and the difference allowed.
Check = tuple[str, float, float, float]


def lab(link: str, *command: object) -> tuple[dict[str, float], list[float]]:
    """Returns the run's figures, and the numbers that the command printed."""
    with tempfile.TemporaryDirectory() as folder:
        words = [BUILD / "xcaplab", "run", "--json", "-o", f"{folder}/trace", "--link", link]
        result = subprocess.run(
            [str(word) for word in (*words, "--", *command)],
            capture_output=True,
            text=True,
            check=True,
        )
    lines = [line for line in result.stderr.splitlines() if line[:1].isdigit()]
    return json.loads(result.stdout), [float(line) for line in lines]


def delays() -> Iterator[Check]:
    """The mean of the round trips that a client timed, the server's own work included."""
    for asked in (1, 2, 5, 10, 20, 50, 100, 200):
        _, times = lab(f"rtt={asked}ms", CLIENT, "sync", max(10, 500 // asked))
        yield f"rtt={asked}ms", asked, statistics.mean(times) * 1e3, max(0.2, 0.02 * asked)


def rates() -> Iterator[Check]:
    """What it takes to send some seconds' worth of requests, in full segments of 1500 bytes."""
    for asked in (1e4, 1e5, 1e6, 1e7, 1e8):
        segments = max(10, int(3 * asked / 8 / 1500))
        _, (seconds,) = lab(f"rtt=0ms,rate={asked:.0f}bit", CLIENT, "stream", segments)
        measured = segments * 1500 * 8 / seconds
        yield f"rate={asked / 1e3:g}kbit", asked / 1e3, measured / 1e3, 0.02 * asked / 1e3


def references() -> Iterator[Check]:
    """Clients like those in tests/data/predict, against the durations measured for those."""
    expected = json.loads((ROOT / "tests/data/expected.json").read_text())
    for name, count in (("events", 40), ("upload", 2)):
        for link, seconds in expected[f"predict/{name}.pcap.gz"]["measured_duration_s"].items():
            figures, _ = lab(link, CLIENT, name, count)
            yield f"{name} {link}", seconds, figures["duration_s"], 0.03 * seconds


def main() -> int:
    misses = 0
    for checks in (delays(), rates(), references()):
        for name, expected, measured, allowed in checks:
            miss = abs(measured - expected) > allowed
            misses += miss
            error = measured / expected - 1
            print(f"{name:30} {expected:10.3f} {measured:10.3f} {error:+7.2%}", "MISS" * miss)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
