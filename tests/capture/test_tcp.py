"""What the trace says of each segment, from which the analysis infers the states of a link."""

import capture.packets as p
import pytest
from capture.packets import ACK, FIN, MS, RST, SYN

CLIENT, SERVER = (b"\xc0\x00\x02\x01", 40000), (b"\xc0\x00\x02\x02", 6000)
SETUP = b"l\0\x0b" + bytes(9)
NO_OPERATION = b"\x7f\0\x01\0"


def scale(shift):
    return b"" if shift is None else bytes([1, 3, 3, shift])


def up(time_ms, offset, payload=b"", **fields):
    return p.Segment(
        int(time_ms * MS), CLIENT, SERVER, 101 + offset, 901, payload=payload, **fields
    )


def down(time_ms, ack, **fields):
    return p.Segment(int(time_ms * MS), SERVER, CLIENT, 901, 101 + ack, **fields)


def opening(client_scale=2, server_scale=3):
    return [
        up(0, -1, flags=SYN, options=scale(client_scale)),
        down(1, 0, flags=SYN | ACK, options=scale(server_scale)).but(seq=900),
        up(2, 0, SETUP),
    ]


def trace_of(segments, **options):
    numbered = [segment.but(ip_id=place) for place, segment in enumerate(segments)]
    return p.convert(p.pcap(p.raw(numbered), **options))


def described(segments, kind="packet", **options):
    """The records after the opening, without their time, connection and kind."""
    found = p.records(trace_of(segments, **options), kind)
    return [" ".join([words[2], *words[4:]]) for words in found if float(words[0]) > 0.002]


@pytest.mark.parametrize(
    ("segments", "windows"),
    [
        (opening(2, 3), [" window=4000", " window=8000"]),
        (opening(2, None), [" window=1000", " window=1000"]),
        (opening(2, 3)[1:], ["", " window=8000"]),
        (opening(2, 3)[2:], ["", ""]),
    ],
    ids=["agreed", "declined", "no SYN", "no handshake"],
)
def test_a_window_is_scaled_or_unknown_unless_zero(segments, windows):
    assert described([*segments, up(10, 12), down(11, 12), down(12, 12, window=0)]) == [
        "> offset=12 length=0 ack=0" + windows[0],
        "< offset=0 length=0 ack=12" + windows[1],
        "< offset=0 length=0 ack=12 window=0",
    ]


@pytest.mark.parametrize(
    ("segments", "resent"),
    [
        ([up(10, 12, NO_OPERATION), up(210, 12, NO_OPERATION)], [False, True]),
        ([up(10, 16, NO_OPERATION), up(10.1, 12, NO_OPERATION)], [False, False]),
        ([up(10, 16, NO_OPERATION), up(50, 12, NO_OPERATION)], [False, True]),
        ([up(10, 16, NO_OPERATION), up(11, 16, NO_OPERATION)], [False, True]),
        ([down(10, 12), up(7000, 11, b"\xff")], [False, False]),
    ],
    ids=["repeated", "reordered", "lost upstream", "repeated beyond a gap", "keep-alive"],
)
def test_only_true_retransmissions_are_flagged(segments, resent):
    assert ["retransmission" in line.lower() for line in described(opening() + segments)] == resent


def test_duplicate_acks_stay_and_an_overtaken_ack_says_nothing():
    assert described([*opening(), down(10, 12), down(10.01, 12), down(11, 4, window=0)]) == [
        "< offset=0 length=0 ack=12 window=8000",
        "< offset=0 length=0 ack=12 window=8000",
        "< offset=0 length=0",
    ]


def test_a_fin_takes_no_offset_and_a_reset_is_recorded():
    ending = [
        up(10, 12, flags=FIN | ACK),
        down(11, 13),
        up(12, 13),
        down(13, 0, flags=RST).but(seq=0),
    ]
    assert described(opening() + ending) == [
        "> offset=12 length=0 ack=0 window=4000 FIN",
        "< offset=0 length=0 ack=12 window=8000",
        "> offset=12 length=0 ack=0 window=4000",
        "< offset=0 length=0 RST",
    ]


@pytest.mark.parametrize(
    ("segments", "holes"),
    [
        ([up(10, 20, NO_OPERATION), down(11, 24)], ["offset=12", "length=8"]),
        ([down(11, 20), up(900, 20, NO_OPERATION)], ["offset=12", "length=8"]),
        ([up(10, 20, flags=FIN | ACK)], ["offset=12", "length=8"]),
        ([down(11, 16), up(31, 12, NO_OPERATION)], []),
        ([down(11, 13, flags=FIN | ACK)], []),
    ],
    ids=["amid data", "only acknowledged", "before a FIN", "skewed directions", "a lost FIN"],
)
def test_holes(segments, holes):
    found = p.records(trace_of(opening() + segments), "hole")
    assert [word for words in found for word in words[4:]] == holes


def test_a_snap_length_costs_no_message_whose_header_it_keeps():
    large = b"\x7f\0\xfa\0" + bytes(996)
    trace = trace_of([*opening(), up(10, 12, large), up(11, 1012, NO_OPERATION)], snap=100)
    assert [words[4:] for words in p.records(trace, "hole")] == [["offset=72", "length=940"]]
    assert p.messages(trace)["1", ">"] == [
        ("request", "NoOperation", "seq=1", "length=1000"),
        ("request", "NoOperation", "seq=2", "length=4"),
    ]


def test_the_remains_of_an_old_connection_do_not_spoil_a_new_one():
    stale = down(0, -5000).but(seq=10**9)
    first_try = [opening()[0], stale, up(0, -5000, flags=RST)]
    trace = trace_of([*first_try, *opening(), stale, up(10, 12, NO_OPERATION), down(11, 16)])
    assert p.records(trace, "hole") == []
    assert p.messages(trace) == {("1", ">"): [("request", "NoOperation", "seq=1", "length=4")]}


def test_a_late_retransmission_opens_no_connection():
    ending = [up(10, 12, flags=RST), up(30_000, 0, SETUP)]
    assert len(p.records(trace_of(opening() + ending), "open")) == 1


@pytest.mark.parametrize(("days", "expired"), [(6, False), (8, True)])
def test_an_idle_connection_expires_after_a_week(days, expired):
    others = [up(days * 86_400_000, 0).but(source=(CLIENT[0], port)) for port in range(40)]
    assert ("idle" in p.caveats(trace_of(opening() + others))) == expired


def test_another_protocol_on_port_6000_is_not_x():
    request = up(2, 0, b"GET / HTTP/1.1\r\nHost: example.org\r\n\r\n")
    answer = down(3, len(request.payload), payload=b"HTTP/1.1 204 No Content\r\n\r\n")
    assert p.records(trace_of([*opening()[:2], request, answer]), "open") == []
