#!/usr/bin/python3
"""Repeats Coopersmith, "Xlib and XCB": the same queries, one at a time and batched."""

from study import (
    COMPILER_PACKAGES,
    LAB_PACKAGES,
    analyse,
    compile_client,
    figure,
    lab,
    study,
    table,
)

LINK = "rtt=50ms,rate=10Mbit"
HEADS = [
    "Client",
    "Requests",
    "Round trips",
    "Packets out",
    "Packets back",
    "Bytes of X",
    "Seconds",
]


def measure(name: str, command: str, connection: int) -> tuple[list[object], int]:
    """Gives one connection's row, and the IP bytes of the whole run."""
    result = lab(name, LINK, ["sh", "-c", command], "--settle=never")
    report = analyse(name, f"--connection={connection}")
    ways = [report["all"]["request"], report["all"]["reply"]]
    row = [
        report["requests"],
        report["round_trips"],
        *(way["packets"] for way in ways),
        sum(way["bytes"] for way in ways),
        figure(report["all"]["end_s"] - report["all"]["begin_s"]),
    ]
    return row, result["link_bytes"]


with study(LAB_PACKAGES, COMPILER_PACKAGES, "x11-utils"):
    queries = compile_client("queries")

    extensions = {
        "Serial": f"{queries} extensions serial",
        "Batched": f"{queries} extensions batched",
        "xdpyinfo": "xdpyinfo -queryExtensions",
    }
    rows = []
    for name, command in extensions.items():
        row, link_bytes = measure(f"extensions-{name}", command, 1)
        rows.append([name, *row, link_bytes])
    table(f"Every extension's codes, at {LINK}", [*HEADS, "Bytes with headers"], rows)

    walks = {
        "Serial": f"{queries} tree serial",
        "Batched": f"{queries} tree batched",
        "xwininfo": "xwininfo -root -all",
    }
    rows = [
        [name, *measure(f"tree-{name}", f"{queries} plant && {command}", 2)[0]]
        for name, command in walks.items()
    ]
    table(f"A tree of 114 windows, at {LINK}", HEADS, rows)
