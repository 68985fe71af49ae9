"""Runs each pair of programs across an emulated link, and sets the saving beside the promise."""

import os
from concurrent.futures import ThreadPoolExecutor

from pairs import PAIRS
from support import analyse, run

LINK = "rtt=100ms,rate=10Mbit"


def rows(folder, display):
    def trace(pair, name):
        return folder / f"advice-{pair.name}-{name}.xcap"

    def in_laboratory_s(pair, before):
        path = trace(pair, "before" if before else "after")
        run("xcaplab", "run", "--link", LINK, "--settle=never", "-o", path, "--",
            *pair.command(before))  # fmt: skip
        return analyse(path)["duration_s"]

    def row(pair):
        local = trace(pair, "local")
        promised_s = pair.finding(analyse("--predict", LINK, local))["cost_s"]
        saved_s = in_laboratory_s(pair, True) - in_laboratory_s(pair, False)
        error = f"{promised_s / saved_s - 1:+.0%}"
        return pair.name, pair.kind, f"{promised_s:.2f} s", f"{saved_s:.2f} s", error

    yield "Program", "Finding", "Promised", "Saved", "Error"
    # A selection's owner belongs at the desk, but in the laboratory it would be across the link.
    pairs = [pair for pair in PAIRS if pair.name != "paste"]
    for pair in pairs:
        env = {**os.environ, "DISPLAY": f":{display}"}
        run("xcap", "--stacks", "-o", trace(pair, "local"), "--", *pair.command(True), env=env)
    with ThreadPoolExecutor(4) as pool:
        yield from pool.map(row, pairs)
