"""xcap -r at the command line: bad input, damaged files and bounded memory."""

import gzip
import os
import random
import signal
import struct
import subprocess

import capture.packets as p
import pytest
from capture.packets import ACK, FIN, SYN
from support import BUILD, DATA, analyse, run, sanitised

SAMPLE = DATA / "known" / "serial-40.pcap.gz"
SEGMENTS = p.load("known/serial-40")
FRAMES = p.raw(SEGMENTS)
NFLOG = 239


def pcapng(*links):
    section = p.Pcapng()
    for link in links:
        section.interface(link)
    for interface, _ in enumerate(links):
        for time_ns, frame in FRAMES:
            section.packet(interface, time_ns, frame)
    return section


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (gzip.compress(b""), "empty"),
        (b"a text file, of some length\n", "not a pcap"),
        (p.pcap([])[:10], "within its header"),
        (b"\x1f\x8b" + bytes(30), "damaged"),
        (p.pcap(FRAMES, NFLOG), "NFLOG"),
        (pcapng(NFLOG).data, "NFLOG"),
    ],
    ids=["missing", "empty", "packed", "text", "cut", "bad gzip", "link", "pcapng link"],
)
def test_bad_input_gets_one_message_and_leaves_the_output_alone(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "in").write_bytes(content)
    (tmp_path / "out").write_text("precious")
    result = run("xcap", "-r", SAMPLE, "-r", "in", "-o", "out", status=1, cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert line.startswith("xcap: in: ") and cause in line and "; " in line
    assert (tmp_path / "out").read_text() == "precious"


def test_a_trace_is_sent_on_to_xcapanalyse(tmp_path):
    run("xcap", "-r", SAMPLE, cwd=tmp_path)
    assert (
        "xcapanalyse" in run("xcap", "-r", "trace.xcap", "-o", "x", status=1, cwd=tmp_path).stderr
    )


@pytest.mark.parametrize(
    "words",
    [
        "",
        "-r in -i lo",
        "-r in -- true",
        "-r in -o in",
        "-r in --note nothing",
        "-r in --rotate-size 1M",
        "-i lo --local",
        "-i lo --stacks",
        "-i lo --keep 3",
        "-i lo --rotate-time 0",
        "-i lo --rotate-size much",
        "-i lo --rotate-time 1s -o -",
        "--filter tcp -- true",
    ],
)
def test_wrong_usage(words, tmp_path):
    (tmp_path / "in").write_bytes(p.pcap(FRAMES))
    assert "--help" in run("xcap", *words.split(), status=2, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == ["in"]


def test_the_default_output_is_private_and_keeps_its_predecessor(tmp_path):
    first = run("xcap", "-r", SAMPLE, "--note", "build=a=b", cwd=tmp_path)
    second = run("xcap", "-q", "-r", SAMPLE, cwd=tmp_path)
    assert first.stderr == "xcap: wrote trace.xcap: 1 connection, 80 messages, 104 packets\n"
    assert first.stdout == second.stdout == second.stderr == ""
    assert (tmp_path / "trace.xcap").stat().st_mode & 0o777 == 0o600
    assert analyse(tmp_path / "trace.xcap.old")["notes"] == {"source": "file", "build": "a=b"}


def test_a_capture_without_x_says_why(tmp_path):
    (tmp_path / "in").write_bytes(p.pcap([]))
    assert "Unix socket" in run("xcap", "-q", "-r", "in", cwd=tmp_path).stderr


def test_a_full_disk_is_a_failure():
    [line] = run("xcap", "-r", SAMPLE, "-o", "/dev/full", status=1).stderr.splitlines()
    assert "No space" in line


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


@pytest.mark.parametrize(
    "content",
    [
        p.pcap(FRAMES)[:-1],
        p.pcap(FRAMES) + bytes(4096),
        p.pcap(FRAMES) + struct.pack("<IIII", 0, 0, 2**32 - 1, 2**32 - 1),
        gzip.compress(p.pcap(FRAMES))[:-9],
        pcapng(p.RAW).data[:-5],
        flip(pcapng(p.RAW).data, -4),
    ],
    ids=["cut", "zeros", "absurd length", "cut gzip", "cut pcapng", "damaged pcapng"],
)
def test_a_broken_end_costs_only_itself(content):
    result = run("xcap", "-q", "-r", "-", "-o", "-", input=content, text=False)
    assert b"are kept" in result.stderr
    assert p.report(result.stdout)["replies"] == 40
    assert "cut short or damaged" in p.caveats(result.stdout)


def test_one_unsupported_interface_is_named_and_left_out():
    data = pcapng(NFLOG, p.RAW).data
    result = run("xcap", "-q", "-r", "-", "-o", "-", input=data, text=False)
    assert b"NFLOG" in result.stderr
    assert p.report(result.stdout)["replies"] == 40
    assert f"read: {len(FRAMES)}" in p.caveats(result.stdout)


@pytest.mark.parametrize(("counts", "dropped"), [([], None), ([0], 0), ([3, 7], 7)])
def test_drops_are_known_only_from_statistics(counts, dropped):
    section = pcapng(p.RAW)
    for count in counts:
        section.statistics(0, count)
    assert p.report(p.convert(section.data))["dropped_packets"] == dropped


def test_random_damage_never_crashes():
    rng = random.Random(1)
    for data in [p.pcap(FRAMES), pcapng(p.RAW).data] * 15:
        for _ in range(30):
            data = flip(data, rng.randrange(len(data)))
        result = run("xcap", "-r", "-", "-o", "/dev/null", input=data, text=False, status=None)
        assert result.returncode in (0, 1) and result.stderr.startswith(b"xcap: ")
        assert b"Sanitizer" not in result.stderr and b"runtime error" not in result.stderr


def test_an_open_pipe_is_written_out_and_can_be_interrupted():
    command = [BUILD / "xcap", "-q", "-r", "-", "-o", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(p.pcap(FRAMES))
        process.stdin.flush()
        trace = p.read_until(process.stdout, lambda report: report["replies"] == 40)
        process.send_signal(signal.SIGINT)
        assert p.caveats(trace + process.stdout.read()) == ""
        assert process.wait() == 0


# Memory

MARKER = b"\xde\xad\xbe\xef"  # stands for the client's address


def conversation():
    """The frames that set up one connection and make a round trip, and those that end it."""
    client, server = (MARKER, 40000), (b"\xc0\x00\x02\x02", 6000)
    # One screen, with one depth that has one visual, and one pixmap format.
    fixed = struct.pack("<4xII4xHHBBxxBBBB4x", 0x200000, 0x1FFFFF, 0, 65535, 1, 1, 32, 32, 8, 255)
    screen = bytes(8 + 39) + b"\x01" + struct.pack("<BxH4x24x", 24, 1)
    accepted = struct.pack("<BxHHH", 1, 11, 0, len(fixed + screen) // 4) + fixed + screen
    reply = b"\x01\0\x01\0" + bytes(28)
    ends, numbers, frames = (client, server), [0, 0], []
    for place, (flags, payload) in enumerate(
        [(SYN, b""), (SYN | ACK, b""), (ACK, b"l\0\x0b" + bytes(9)), (ACK, accepted)]
        + [(ACK, b"\x2b\0\x01\0"), (ACK, reply), (FIN | ACK, b""), (FIN | ACK, b"")]
    ):
        me, peer = place % 2, 1 - place % 2
        frames += p.raw(
            [
                p.Segment(
                    10**18, ends[me], ends[peer], numbers[me], numbers[peer], flags, payload=payload
                )
            ]
        )
        numbers[me] += len(payload) + (flags != ACK)
    return p.pcap(frames[:6])[24:], p.pcap(frames[6:])[24:]


def for_each_client(count, frames):
    pieces = frames.split(MARKER)
    return (number.to_bytes(4, "big").join(pieces) for number in range(count))


def behind_gaps():
    """200 MB in 100 streams, each of which lacks its first byte and is never acknowledged."""
    first = SEGMENTS[0].but(source=(MARKER, 40000))
    yield from for_each_client(100, p.pcap(p.raw([first]))[24:])
    for place in range(33):
        data = first.but(flags=0, seq=first.seq + 2 + place * 60000, payload=bytes(60000))
        yield from for_each_client(100, p.pcap(p.raw([data]))[24:])


def convert_measured(chunks):
    """Returns the summary, and the peak memory in megabytes."""
    command = ["/usr/bin/time", "-f", "%M", BUILD / "xcap", "-r", "-", "-o", "/dev/null"]
    environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1:malloc_context_size=0"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment, bufsize=1 << 20
    ) as process:
        process.stdin.write(p.pcap([]))
        process.stdin.writelines(chunks)
        *summary, peak_kb = process.communicate()[1].decode().splitlines()
    assert process.returncode == 0
    return summary[0], int(peak_kb) / 1000


def test_ten_thousand_connections_at_once():
    start, end = conversation()
    summary, peak_mb = convert_measured(
        [*for_each_client(10_000, start), *for_each_client(10_000, end)]
    )
    assert "10,000 connections, 20,000 messages, 80,000 packets" in summary
    assert peak_mb < 256


@pytest.mark.parametrize(("count", "ending"), [(1_000_000, True), (100_000, False)])
def test_connections_in_sequence(count, ending):
    start, end = conversation()
    if sanitised():
        count = 20_000  # enough to fill every table
    summary, peak_mb = convert_measured(for_each_client(count, start + end * ending))
    assert f"{count:,} connections, {2 * count:,} messages" in summary
    assert peak_mb < 256


def test_reordering_takes_bounded_memory():
    assert convert_measured(behind_gaps())[1] < 150


@pytest.mark.parametrize(("minor", "swapped"), [(2, True), (3, True), (3, False)])
def test_an_old_pcap_has_its_lengths_the_other_way_round(minor, swapped):
    modern = p.pcap(FRAMES, snap=100)
    old = bytearray(modern)
    old[6] = minor
    at = 24
    while at < len(old):
        captured, length = struct.unpack_from("<II", old, at + 8)
        if swapped:
            struct.pack_into("<II", old, at + 8, length, captured)
        at += 16 + captured
    assert p.dump(p.convert(bytes(old))) == p.dump(p.convert(modern))


@pytest.mark.parametrize(
    ("port", "tries", "answer", "unanswered"),
    [(6009, 3, 0, True), (6009, 1, 0, False), (443, 3, 0, False), (6009, 3, SYN | ACK, False)],
)
def test_a_display_that_never_answers_is_named_as_the_cause(
    port, tries, answer, unanswered, tmp_path
):
    syn = SEGMENTS[0].but(destination=(SEGMENTS[0].destination[0], port), flags=SYN)
    segments = [syn.but(time_ns=syn.time_ns + i * 10**9) for i in range(tries)]
    if answer:
        ends = {"source": syn.destination, "destination": syn.source}
        segments.append(segments[-1].but(**ends, flags=answer, ack=syn.seq + 1))
    (tmp_path / "in").write_bytes(p.pcap(p.raw(segments)))
    said = run("xcap", "-r", "in", cwd=tmp_path).stderr
    assert ("the display never answered" in said) == unanswered
    assert ("Unix socket" in said) != unanswered
