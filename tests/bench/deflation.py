"""Compares a trace's compression figures with what zlib makes of the same capture."""

import re
import subprocess
import zlib

from support import run

SSH_READ = 16384
SEGMENT = 1448


def deflated(pcap):
    """The bytes towards the server and from it, with a flush wherever ssh would make one."""
    fields = ["-T", "fields", "-e", "tcp.dstport", "-e", "tcp.payload"]
    options = [
        "-n",
        "--disable-protocol",
        "x11",
        "-Y",
        "tcp.len > 0 && !tcp.analysis.retransmission",
    ]
    lines = subprocess.run(
        ["tshark", "-r", pcap, *options, *fields], capture_output=True, text=True
    )
    streams, sizes, unflushed = [zlib.compressobj(6), zlib.compressobj(6)], [0, 0], [0, 0]
    for port, payload in map(str.split, lines.stdout.splitlines()):
        side, data = int(not 6000 <= int(port) < 7000), bytes.fromhex(payload)
        sizes[side] += len(streams[side].compress(data))
        unflushed[side] += len(data)
        if len(data) < SEGMENT or unflushed[side] >= SSH_READ:
            sizes[side] += len(streams[side].flush(zlib.Z_PARTIAL_FLUSH))
            unflushed[side] = 0
    return sizes


def estimated(trace):
    figures, sizes = {}, [0, 0]
    pattern = r"(\d+) ([<>]) (?:deflate per_mille=(\d+)|packet .*?length=(\d+))"
    for *stream, figure, length in re.findall(pattern, run("xcapanalyse", "--dump", trace).stdout):
        if figure:
            figures[tuple(stream)] = int(figure) / 1000
        else:
            sizes[stream[1] == "<"] += int(length) * figures.get(tuple(stream), 1)
    return sizes


def row(name, pcap, trace):
    real, ours = deflated(pcap), estimated(trace)
    errors = (*zip(ours, real, strict=True), (sum(ours), sum(real)))
    return name, f"{sum(real):,} B", *(f"{each / zlibs - 1:+.0%}" for each, zlibs in errors)
