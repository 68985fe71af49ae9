"""Makes the inputs that each fuzz target starts from, out of the sample captures."""

import gzip
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "data"
MAX_SIZE = 16384


def output(*command: str | Path, feed: bytes | None = None) -> bytes:
    return subprocess.run(command, input=feed, capture_output=True, check=True).stdout


def captures() -> list[Path]:
    return sorted(DATA.glob("*/*.pcap*"))


def capture_seeds() -> Iterator[bytes]:
    for path in captures():
        raw = path.read_bytes()
        yield gzip.decompress(raw) if path.suffix == ".gz" else raw
    yield (DATA / "wire" / "setup-refused.pcap.gz").read_bytes()


def x11_seeds() -> Iterator[bytes]:
    """Sessions from their start, from their middle and with a hole, as steps for x11.c."""
    for name in ("apps/mousepad-rtt20.pcap.gz", "predict/wish.pcap.gz", "wire/*.pcap.gz"):
        for path in sorted(DATA.glob(name)):
            steps = list(x11_steps(path))
            yield b"".join(steps)
            yield b"".join(steps[len(steps) // 2 :])
            yield b"".join([*steps[:4], b"\x02\x20\x00", b"\x03\x20\x00", *steps[5:]])


def x11_steps(path: Path) -> Iterator[bytes]:
    """Good enough for seeds: IPv4 on Ethernet, in the order captured."""
    capture = gzip.decompress(path.read_bytes())
    at = 24
    while at < min(len(capture), 1 << 20):
        (length,) = struct.unpack_from("<I", capture, at + 8)
        tcp = capture[at + 16 + 34 : at + 16 + length]
        at += 16 + length
        if len(tcp) > 20 and (payload := tcp[tcp[12] // 16 * 4 :][:0xFFFF]):
            to_client = tcp[:2] < tcp[2:4]
            # A hole stands for the bulk of a long body.
            kept = payload if len(payload) < 2048 else payload[:320]
            yield struct.pack("<BH", to_client, len(kept)) + kept
            if lost := len(payload) - len(kept):
                yield struct.pack("<BH", to_client | 2, lost)


def print_seeds() -> Iterator[bytes]:
    """Every type as a request and as a reply, with counts that are small enough to fit."""
    for first in range(0, 1024, 8):
        for flags in (0b110, 0b011):
            body = b"\1\0\0\0" * 24
            yield b"".join(struct.pack("<BHH", flags, first + i, 96) + body for i in range(8))


def trace_seeds(build: Path) -> Iterator[bytes]:
    traces = [output(build / "xcap", "-r", path, "-o", "-") for path in captures()]
    traces += [path.read_bytes() for path in sorted(DATA.glob("../analyse/traces/*.xcap"))]
    for trace in [*traces, output(build / "tests" / "analyse" / "made-trace", "all")]:
        yield b"\0" + trace[16:]
        yield b"\1" + output("zstdcat", feed=trace)


def xpl_seeds() -> Iterator[bytes]:
    body = (
        b"title\nA plot\nxlabel\ntime\nyunits\nB\naspect_ratio 1.5\n; a comment\nred\n"
        b"line 1.5 2 3.25 4\ndline 1 2 3 4 blue\nuarrow 1 2\n3\natext 1 2\nwords\n"
    )
    for types in (b"timeval unsigned", b"double signed", b"dtime double"):
        yield types + b"\n" + body + b"new_plotter\n" + types + b"\nbox 5 6\ngo\n"


def date_seeds() -> Iterator[bytes]:
    times = (b"14:05", b"2.05 p.m.", b"yesterday 24:00", b"Mon 4th of Jan at 14:05:30,5 UTC")
    dates = (b"2027-01-04T14:05+01:00", b"4.1.2027", b"1/13/2027 9am", b"Tuesday")
    for text in (*times, *dates):
        yield from (text, b"\n" + text, text + b"\n23:50")


def seeds(target: str, build: Path) -> list[bytes]:
    makers = {
        "date": date_seeds(),
        "packet": capture_seeds(),
        "print": print_seeds(),
        "savefile": capture_seeds(),
        "trace": trace_seeds(build),
        "x11": x11_seeds(),
        "xpl": xpl_seeds(),
    }
    return [seed[:MAX_SIZE] for seed in makers[target]]


def write_seeds(target: str, build: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target, build)):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    write_seeds(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
