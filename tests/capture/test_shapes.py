"""Every ordinary shape of a capture gives the same result as the clean one."""

import functools
import gzip
import random
import struct
import subprocess

import capture.packets as p
import pytest
from capture.packets import ACK, FIN, MS, RST, SYN
from support import run

SESSIONS = ["apps/mousepad-rtt20", "predict/gtk"]


def outcome(trace):
    report = p.report(trace)
    return p.messages(trace), report["undecoded_bytes"], report["round_trips"], report["duration_s"]


@functools.cache
def session(name):
    segments = p.load(name)
    clean = outcome(p.convert(p.pcap(p.raw(segments))))
    assert sum(map(len, clean[0].values())) > 600
    return segments, clean


def assert_same(trace, clean, timed=True):
    found = outcome(trace)
    assert found[:2] == clean[:2]
    if timed:
        assert found[2:] == pytest.approx(clean[2:], abs=1e-4)


# TCP


def resegment(segments, rng):
    for segment in segments:
        size = len(segment.payload)
        cuts = sorted({0, *(rng.randrange(size) for _ in range(3 * bool(size)))})
        for start, end in zip(cuts, [*cuts[1:], None], strict=True):
            yield segment.part(start, end)


def retransmit(segments, rng):
    """Repeats earlier bytes in front of new ones, and whole segments."""
    last = {}
    for segment in segments:
        before = last.get(segment.source + segment.destination)
        if segment.payload:
            last[segment.source + segment.destination] = segment
        if before and segment.payload and rng.random() < 0.3:
            tail = before.payload[-rng.randint(1, 100) :]
            yield segment.but(seq=segment.seq - len(tail), payload=tail + segment.payload)
        else:
            yield segment
        if before and rng.random() < 0.1:
            yield before.but(time_ns=segment.time_ns, ip_id=before.ip_id ^ 0x8000)


def reorder(segments, rng):
    """Moves segments by a few places, whichever way they go; the times stay in order."""
    segments = list(segments)
    keys = [
        place + (not each.flags & SYN) * rng.uniform(0, 6) for place, each in enumerate(segments)
    ]
    order = sorted(range(len(segments)), key=keys.__getitem__)
    for slot, place in zip(segments, order, strict=True):
        yield segments[place].but(time_ns=slot.time_ns)


def wrap(segments, rng):
    shifts = {}
    for segment in segments:
        way, back = (segment.source, segment.destination), (segment.destination, segment.source)
        shifts.setdefault(way, -segment.seq - rng.randrange(5000))
        yield segment.but(seq=segment.seq + shifts[way], ack=segment.ack + shifts.get(back, 0))


def no_handshake(segments, rng):
    return [segment for segment in segments if not segment.flags & SYN]


def other_port(segments, rng):
    port = rng.choice([177, 7100, 61000])
    for segment in segments:
        server = "source" if segment.source[1] < 7000 else "destination"
        yield segment.but(**{server: (getattr(segment, server)[0], port)})


def keep_alives(segments, rng):
    latest = {}
    for segment in segments:
        yield segment
        peer = latest.get((segment.destination, segment.source))
        latest[segment.source, segment.destination] = segment
        if peer and not (peer.flags | segment.flags) & (SYN | FIN) and rng.random() < 0.2:
            junk = rng.choice([b"", b"\xff"])
            yield peer.but(time_ns=segment.time_ns, seq=segment.ack - 1, payload=junk)


def reset(segments, rng):
    for segment in segments:
        yield segment.but(flags=segment.flags & ~FIN)
        if segment.flags & FIN:
            yield segment.but(flags=RST | ACK, seq=segment.seq + len(segment.payload), payload=b"")


def everything(segments, rng):
    for change in (other_port, wrap, resegment, retransmit, reorder):
        segments = change(segments, rng)
    return segments


@pytest.mark.parametrize("name", SESSIONS)
@pytest.mark.parametrize(
    "change",
    [
        resegment,
        retransmit,
        reorder,
        wrap,
        no_handshake,
        other_port,
        keep_alives,
        reset,
        everything,
    ],
)
def test_tcp(name, change):
    segments, clean = session(name)
    for seed in range(2):
        trace = p.convert(p.pcap(p.raw(change(segments, random.Random(seed)))))
        assert_same(trace, clean, timed=change not in (reorder, no_handshake, everything))


@pytest.mark.parametrize("second", [list, functools.partial(no_handshake, rng=None)])
def test_reused_ports_make_a_new_connection(second):
    segments, clean = session(SESSIONS[0])
    later_ns = segments[-1].time_ns - segments[0].time_ns + MS
    again = [
        each.but(time_ns=each.time_ns + later_ns, seq=each.seq + 10**9, ack=each.ack + 10**9)
        for each in second(segments)
    ]
    found = p.messages(p.convert(p.pcap(p.raw(segments + again))))
    assert found == {(id, way): clean[0]["1", way] for id in "12" for way in "<>"}


# IP


def fragments(segment, rng):
    """Offsets, whether more follows, and bytes; in any order, and some twice."""
    body, size = segment.tcp(), rng.choice([16, 552, 1480])
    size = max(size, len(body) // 64 * 8)
    parts = [(at, at + size < len(body), body[at : at + size]) for at in range(0, len(body), size)]
    rng.shuffle(parts)
    return parts[:1] * (len(parts) > 1) + parts


def ipv4_fragments(segment, rng):
    segment = segment.but(ip_id=rng.getrandbits(16))
    return [
        p.ipv4(segment, body, at // 8 | more << 13) for at, more, body in fragments(segment, rng)
    ]


def ipv6_fragments(segment, rng):
    identity = rng.getrandbits(32)
    return [
        p.ipv6(segment, struct.pack("!BxHI", 6, at | more, identity) + body, 44)
        for at, more, body in fragments(segment, rng)
    ]


def ipv6_extensions(segment, rng):
    hop_by_hop, routing = struct.pack("BB6x", 43, 0), struct.pack("BB22x", 51, 2)
    authentication, destination = struct.pack("BB22x", 60, 4), struct.pack("BB14x", 6, 1)
    return [p.ipv6(segment, hop_by_hop + routing + authentication + destination + segment.tcp(), 0)]


IP_SHAPES = {
    "ipv4 options": lambda segment, rng: [p.ipv4(segment, options=b"\x01" * 8)],
    "ipv4 length 0": lambda segment, rng: [p.ipv4(segment, length=0)],
    "ipv4 fragments": ipv4_fragments,
    "ipv6": lambda segment, rng: [p.ipv6(segment)],
    "ipv6 length 0": lambda segment, rng: [p.ipv6(segment, length=0)],
    "ipv6 extensions": ipv6_extensions,
    "ipv6 fragments": ipv6_fragments,
}


@pytest.mark.parametrize("shape", IP_SHAPES)
def test_ip(shape):
    segments, clean = session(SESSIONS[1])
    rng = random.Random(1)
    frames = [(each.time_ns, ip) for each in segments for ip in IP_SHAPES[shape](each, rng)]
    assert_same(p.convert(p.pcap(frames)), clean)


# Links

LINK_SHAPES = {
    "ethernet": (p.ETHERNET, p.ethernet),
    "ethernet with checksum": (p.ETHERNET | 0x24000000, lambda ip: p.ethernet(ip) + b"\xcc" * 4),
    "three vlan tags": (p.ETHERNET, lambda ip: p.ethernet(ip, [0x88A8, 0x9100, 0x8100])),
    "sll": (p.SLL, lambda ip: bytes(14) + p.ethertype(ip) + ip),
    "sll2": (p.SLL2, p.sll2),
    "null": (p.NULL, lambda ip: struct.pack("<I", 2 if ip[0] >> 4 == 4 else 30) + ip),
    "loop": (p.LOOP, lambda ip: struct.pack(">I", 2 if ip[0] >> 4 == 4 else 24) + ip),
}


@pytest.mark.parametrize("shape", LINK_SHAPES)
def test_link(shape):
    segments, clean = session(SESSIONS[0])
    link, wrapped = LINK_SHAPES[shape]
    for ip in (p.ipv4, p.ipv6):
        frames = [(each.time_ns, wrapped(ip(each.but(options=b"")))) for each in segments]
        assert_same(p.convert(p.pcap(frames, link)), clean)


@pytest.mark.parametrize(("interfaces", "lag_ns"), [((1, 1, 1), 2000), ((1, 2, 3), 15 * MS)])
def test_copies_of_a_packet_leave_no_mark(interfaces, lag_ns):
    segments, _ = session(SESSIONS[0])
    frames = [
        (each.time_ns + hop * lag_ns, p.sll2(p.ipv6(each), interface))
        for each in segments
        for hop, interface in enumerate(interfaces)
    ]
    once = p.dump(p.convert(p.pcap(frames[::3], p.SLL2)))
    assert p.dump(p.convert(p.pcap(sorted(frames, key=lambda frame: frame[0]), p.SLL2))) == once


def test_captures_made_at_two_hops_count_each_packet_once(tmp_path):
    frames = p.raw(session(SESSIONS[0])[0])
    (tmp_path / "near").write_bytes(p.pcap(frames))
    (tmp_path / "far").write_bytes(p.pcap((time_ns + 15 * MS, ip) for time_ns, ip in frames))
    trace = run("xcap", "-o", "-", "-r", "far", "near", text=False, cwd=tmp_path).stdout
    assert p.dump(trace) == p.dump(p.convert(p.pcap(frames)))


# Files


def mixed_pcapng(frames):
    """Two sections, of either byte order, whose interfaces differ in link type and clock."""
    data = b""
    for order, half in (("<", frames[:200]), (">", frames[200:])):
        section = p.Pcapng(order)
        section.interface(p.RAW, 9)
        section.interface(p.ETHERNET)
        section.interface(p.SLL2, 128 + 30, offset_s=frames[0][0] // 10**9)
        section.block(0x40000BAD, b"of a kind that we do not know")
        for place, (time_ns, ip) in enumerate(half):
            interface = place // 20 % 3
            section.packet(interface, time_ns, (ip, p.ethernet(ip), p.sll2(ip))[interface])
        data += section.data
    return data


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def in_two(compress, data):
    return compress(data[:5001]) + compress(data[5001:])


FILE_SHAPES = {
    "big-endian": lambda frames: p.pcap(frames, order=">"),
    "microseconds": lambda frames: p.pcap(frames, magic=0xA1B2C3D4),
    "modified": lambda frames: p.pcap(frames, magic=0xA1B2CD34),
    "joined with cat": lambda frames: p.pcap(frames[:99]) + p.pcap([]) + p.pcap(frames[99:]),
    "pcapng": mixed_pcapng,
    "gzip": lambda frames: in_two(gzip.compress, p.pcap(frames)),
    "zstd": lambda frames: in_two(zstd, mixed_pcapng(frames)),
}


@pytest.mark.parametrize("shape", FILE_SHAPES)
def test_file_under_a_misleading_name(shape, tmp_path):
    segments, clean = session(SESSIONS[0])
    (tmp_path / "capture.txt.gz").write_bytes(FILE_SHAPES[shape](p.raw(segments)))
    trace = run("xcap", "-r", tmp_path / "capture.txt.gz", "-o", "-", text=False).stdout
    assert_same(trace, clean)


@pytest.mark.parametrize(
    "piece_of",
    [lambda place, segment: place // 37, lambda place, segment: segment.source[1] < 7000],
    ids=["rotated", "a file each way"],
)
def test_several_files_in_any_order(piece_of, tmp_path):
    segments, clean = session(SESSIONS[1])
    pieces = {"empty": []}
    for place, segment in enumerate(segments):
        pieces.setdefault(piece_of(place, segment), []).append(segment)
    paths = [tmp_path / str(key) for key in pieces]
    for path, piece in zip(paths, pieces.values(), strict=True):
        path.write_bytes(gzip.compress(p.pcap(p.raw(piece))))
    random.Random(1).shuffle(paths)
    assert_same(run("xcap", "-o", "-", "-r", *paths, text=False).stdout, clean)


@pytest.mark.parametrize(
    ("step_ns", "lasting"),
    [(3600_000 * MS, True), (200 * MS, True), (900 * MS, False)],
)
def test_a_clock_that_steps_back(step_ns, lasting):
    segments, clean = session(SESSIONS[0])
    frames = [
        (time_ns - step_ns * (place == 200 or (lasting and place > 200)), ip)
        for place, (time_ns, ip) in enumerate(p.raw(segments))
    ]
    trace = p.convert(p.pcap(frames))
    times = [float(words[0]) for words in p.records(trace, "packet")]
    found = outcome(trace)
    assert times == sorted(times)
    assert found[:3] == clean[:3]
    assert found[3] == pytest.approx(clean[3], abs=0.025)
    assert ("clock" in p.caveats(trace)) == lasting


@pytest.mark.parametrize("step_ns", [3600_000 * MS, 400 * MS])
@pytest.mark.parametrize("step_at", [200, 230], ids=["between pieces", "within a piece"])
@pytest.mark.parametrize("first_number", [0, 9], ids=["in a row", "in a ring"])
def test_a_clock_that_steps_back_during_a_rotation(step_ns, step_at, first_number, tmp_path):
    segments, clean = session(SESSIONS[0])
    frames = [
        (time_ns - step_ns * (place >= step_at), ip)
        for place, (time_ns, ip) in enumerate(p.raw(segments))
    ]
    starts = range(0, len(frames), 40)
    for number, start in enumerate(starts, first_number):
        (tmp_path / f"ring{number % len(starts)}").write_bytes(p.pcap(frames[start : start + 40]))
    trace = run("xcap", "-o", "-", "-r", *sorted(tmp_path.iterdir()), text=False).stdout
    assert outcome(trace) == outcome(p.convert(p.pcap(frames)))
    assert outcome(trace)[:3] == clean[:3]


def test_captures_that_overlap_are_not_taken_for_a_rotation(tmp_path):
    segments, clean = session(SESSIONS[0])
    (tmp_path / "1").write_bytes(p.pcap(p.raw(segments[:230])))
    (tmp_path / "2").write_bytes(p.pcap(p.raw(segments[200:])))
    trace = run("xcap", "-o", "-", "-r", *tmp_path.iterdir(), text=False).stdout
    assert_same(trace, clean)
    assert p.caveats(trace) == ""


def test_an_interface_that_lags_by_a_whole_connection_adds_none():
    frames = p.raw(p.load("known/serial-40"))
    start_ns = frames[0][0]
    section = p.Pcapng()
    for interface in range(2):
        section.interface(p.RAW)
        for place, (_, ip) in enumerate(frames):
            section.packet(interface, start_ns + place * MS, ip)
    assert p.messages(p.convert(section.data)) == p.messages(p.convert(p.pcap(frames)))
