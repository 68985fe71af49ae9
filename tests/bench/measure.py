"""Times commands side by side, and prints tables of the results."""

import dataclasses
import os
import statistics
import subprocess
import time


@dataclasses.dataclass
class Cost:
    wall_s: float
    cpu_s: float


def words(command):
    return [str(word) for word in command]


def finish(process, started):
    _, status, usage = os.wait4(process.pid, 0)
    elapsed_s = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(process.args)} gave status {process.returncode}")
    return Cost(elapsed_s, usage.ru_utime + usage.ru_stime)


def once(command, **options):
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return finish(subprocess.Popen(words(command), **quiet, **options), started)


def wall_s(command, **options):
    return once(command, **options).wall_s


def side_by_side(commands, rounds=9, patience_s=3, timer=wall_s, **options):
    """The median wall time of each, run in turn. A slow one runs until it has used its patience."""
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if sum(times[name]) < patience_s:
                times[name].append(timer(command, **options))
    return {name: statistics.median(values) for name, values in times.items()}


def peak_mb(command):
    """Through GNU time, since a child of this process would start with its peak."""
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *words(command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    return int(result.stderr.split()[-1]) / 1000


def show(time_s):
    return f"{time_s:.2f} s" if time_s >= 1 else f"{time_s * 1000:.1f} ms"


def table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
