"""Takes captures apart into TCP segments, and puts segments into captures of any shape."""

import collections
import dataclasses
import gzip
import ipaddress
import json
import struct

from support import DATA, run

FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
ETHERNET, NULL, RAW, LOOP, SLL, IPV4, IPV6, SLL2 = 1, 0, 101, 108, 113, 228, 229, 276
MS = 1_000_000


@dataclasses.dataclass(frozen=True)
class Segment:
    time_ns: int
    source: tuple[bytes, int]
    destination: tuple[bytes, int]
    seq: int
    ack: int
    flags: int = ACK
    window: int = 1000
    options: bytes = b""
    payload: bytes = b""
    ip_id: int = 0

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def part(self, start, end=None):
        last = end is None or end >= len(self.payload)
        return self.but(
            seq=self.seq + start,
            payload=self.payload[start:end],
            flags=self.flags if last else self.flags & ~(FIN | PSH),
        )

    def tcp(self):
        ports = self.source[1], self.destination[1]
        numbers = self.seq % 2**32, self.ack % 2**32
        words = (20 + len(self.options)) // 4
        header = struct.pack("!HHIIBBH4x", *ports, *numbers, words << 4, self.flags, self.window)
        return header + self.options + self.payload


def load(name):
    """The segments of a sample, which is IPv4 in a little-endian pcap."""
    data = gzip.decompress((DATA / f"{name}.pcap.gz").read_bytes())
    magic, link = struct.unpack_from("<I16xI", data)
    tick_ns = {0xA1B2C3D4: 1000, 0xA1B23C4D: 1}[magic]
    segments, at = [], 24
    while at < len(data):
        seconds, ticks, length = struct.unpack_from("<III", data, at)
        ip = data[at + 16 + {ETHERNET: 14, RAW: 0, SLL2: 20}[link] : at + 16 + length]
        at += 16 + length
        total, ip_id = struct.unpack_from("!HH", ip, 2)
        ports = struct.unpack_from("!HH", ip, 20)
        seq, ack, words, flags, window = struct.unpack_from("!IIBBH", ip, 24)
        body = 20 + words // 4
        segments.append(
            Segment(
                seconds * 10**9 + ticks * tick_ns,
                (ip[12:16], ports[0]),
                (ip[16:20], ports[1]),
                *(seq, ack, flags, window, ip[40:body], ip[body:total], ip_id),
            )
        )
    return segments


def ipv4(segment, body=None, place=0, options=b"", length=None):
    body = segment.tcp() if body is None else body
    if length is None:
        length = 20 + len(options) + len(body)
        length *= length < 65536  # as BIG TCP does
    header = struct.pack(
        "!BxHHHBB2x", 0x45 + len(options) // 4, length, segment.ip_id, place, 64, 6
    )
    return header + segment.source[0] + segment.destination[0] + options + body


def ipv6(segment, body=None, protocol=6, length=None):
    body = segment.tcp() if body is None else body
    prefix = ipaddress.IPv6Address("2001:db8::").packed[:12]
    header = struct.pack("!IHBB", 6 << 28, len(body) if length is None else length, protocol, 64)
    return header + prefix + segment.source[0] + prefix + segment.destination[0] + body


def ethertype(ip):
    return b"\x86\xdd" if ip[0] >> 4 == 6 else b"\x08\x00"


def ethernet(ip, tags=()):
    tagging = b"".join(struct.pack("!HH", tag, 7) for tag in tags)
    return (bytes(12) + tagging + ethertype(ip) + ip).ljust(60, b"\xee")


def sll2(ip, interface=1, direction=0):
    return ethertype(ip) + struct.pack("!2xIHBB8x", interface, 1, direction, 6) + ip


def pcap(frames, link=RAW, order="<", magic=0xA1B23C4D, snap=None):
    """`frames` are pairs of a time and bytes."""
    tick_ns = 1 if magic == 0xA1B23C4D else 1000
    extra = bytes(8 * (magic == 0xA1B2CD34))
    parts = [struct.pack(order + "IHH8xII", magic, 2, 4, snap or 262144, link)]
    for time_ns, frame in frames:
        seconds, rest = divmod(time_ns, 10**9)
        kept = frame[:snap]
        parts += struct.pack(order + "IIII", seconds, rest // tick_ns, len(kept), len(frame)), extra
        parts.append(kept)
    return b"".join(parts)


def raw(segments):
    return [(segment.time_ns, ipv4(segment)) for segment in segments]


class Pcapng:
    """One section, built up in `data`."""

    def __init__(self, order="<"):
        self.order, self.data, self.clocks = order, bytearray(), []
        self.block(0x0A0D0D0A, self.pack("IHHq", 0x1A2B3C4D, 1, 0, -1))

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def option(self, code, value):
        return self.pack("HH", code, len(value)) + value + bytes(-len(value) % 4)

    def block(self, kind, body):
        body += bytes(-len(body) % 4)
        self.data += self.pack("II", kind, len(body) + 12) + body + self.pack("I", len(body) + 12)

    def interface(self, link, resolution=None, offset_s=0):
        options = self.option(2, b"eth0x") + self.option(14, self.pack("q", offset_s))
        rate = 10**6
        if resolution is not None:
            options += self.option(9, bytes([resolution]))
            rate = 2 ** (resolution - 128) if resolution > 127 else 10**resolution
        self.clocks.append((rate, offset_s))
        self.block(1, self.pack("HxxI", link, 0) + options)

    def packet(self, interface, time_ns, frame):
        rate, offset_s = self.clocks[interface]
        ticks = (time_ns - offset_s * 10**9) * rate // 10**9
        lengths = len(frame), len(frame)
        self.block(6, self.pack("5I", interface, *divmod(ticks, 2**32), *lengths) + frame)

    def statistics(self, interface, dropped):
        self.block(5, self.pack("I8x", interface) + self.option(5, self.pack("Q", dropped)))


def convert(data, *options):
    return run("xcap", "-r", "-", "-o", "-", *options, input=data, text=False).stdout


def report(trace):
    return json.loads(run("xcapanalyse", "--json", "-", input=trace, text=False).stdout)


def read_until(pipe, condition):
    """Reads a trace that is still being written, until its report meets the condition."""
    trace = b""
    while chunk := pipe.read1():
        trace += chunk
        if condition(report(trace)):
            return trace
    raise AssertionError("the trace ended first")


def caveats(trace):
    return " ".join(report(trace)["caveats"])


def dump(trace):
    """Each record as its words: time, connection, direction if any, kind and so on."""
    text = run("xcapanalyse", "--dump", "-", input=trace, text=False).stdout.decode()
    return [line.split() for line in text.splitlines()]


def records(trace, kind):
    return [words for words in dump(trace) if kind in words[2:4]]


def messages(trace):
    """The name, number and length of the messages, by connection and direction."""
    found = collections.defaultdict(list)
    for words in dump(trace):
        if len(words) > 3 and words[3] in ("request", "reply", "event", "error"):
            facts = [word for word in words if word.startswith(("seq=", "length="))]
            found[words[1], words[2]].append((*words[3:5], *facts))
    return dict(found)
