"""Writes a capture of an X connection, message by message, and reads what xcap prints of it."""

import json
import struct

from capture.packets import ACK, MS, SYN, Segment, pcap, raw
from support import run

ROOT_WINDOW, BASE = 0x123, 0x400000
COOKIE = b"a-secret-cookie!"
MAJOR, FIRST_EVENT, FIRST_ERROR, BIG_REQUESTS = 140, 70, 150, 133


def padded(data):
    return bytes(data) + bytes(-len(data) % 4)


class Conversation:
    def __init__(self, order="<", port=6000, greet=True):
        self.order, self.x_seq, self.segments = order, 0, []
        self.ends = (bytes([10, 0, 0, 1]), 40000), (bytes([10, 0, 0, 2]), port)
        self.seq = [0, 0]
        self.send(0, b"", SYN)
        self.send(1, b"", SYN | ACK)
        if greet:
            self.greet()

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def send(self, side, data, flags=ACK, lost=False):
        for at in range(0, len(data) or 1, 60000):
            payload = bytes(data[at : at + 60000])
            ends = self.ends[side], self.ends[1 - side]
            numbers = self.seq[side], self.seq[1 - side]
            if not lost:
                time_ns = 10**18 + len(self.segments) * MS
                self.segments.append(Segment(time_ns, *ends, *numbers, flags, 65535, b"", payload))
            self.seq[side] += len(payload) + bool(flags & SYN)

    def greet(self):
        name = b"MIT-MAGIC-COOKIE-1"
        order = b"l" if self.order == "<" else b"B"
        self.send(0, self.pack("cx4H2x", order, 11, 0, 18, 16) + padded(name) + COOKIE)
        body = self.pack("4I2H8B4x", 1, BASE, 0x1FFFFF, 256, 4, 65535, 1, 0, 0, 0, 32, 32, 8, 255)
        body += b"Test" + self.pack("5I6HI4B", ROOT_WINDOW, *range(1, 12), 0, 0, 24, 0)
        self.send(1, self.pack("Bx3H", 1, 11, 0, len(body) // 4) + body)

    def request(self, major, second, body=b"", big=False, lost=False):
        body = padded(body)
        words = len(body) // 4 + 1
        length = self.pack("HI", 0, words + 1) if big else self.pack("H", words)
        self.send(0, bytes([major, second]) + length + body, lost=lost)
        self.x_seq += 1

    def reply(self, second, body):
        body = padded(body).ljust(24, b"\0")
        self.send(1, self.pack("BBHI", 1, second, self.x_seq, len(body) // 4 - 6) + body)

    def response(self, code, second, body):
        self.send(1, self.pack("BBH", code, second, self.x_seq) + body.ljust(28, b"\0"))

    def extension(self, name, major=MAJOR, first_event=FIRST_EVENT, first_error=FIRST_ERROR):
        self.request(98, 0, self.pack("H2x", len(name)) + name.encode())
        self.reply(0, bytes([1, major, first_event, first_error]))

    def enable_big_requests(self):
        self.extension("BIG-REQUESTS", BIG_REQUESTS, 0, 0)
        self.request(BIG_REQUESTS, 0)
        self.reply(0, self.pack("I", 4194303))

    def intern(self, name, atom):
        self.request(16, 0, self.pack("H2x", len(name)) + name)
        self.reply(0, self.pack("I", atom))

    def capture(self, *others):
        return pcap(raw([segment for each in (self, *others) for segment in each.segments]))

    def printed(self, *options, others=()):
        command = "-r", "-", "--print", "-", *options
        return run("xcap", *command, input=self.capture(*others), text=False).stdout.decode()

    def text(self, *options, **keywords):
        """Each line without its time."""
        return [line.split(None, 1)[1] for line in self.printed(*options, **keywords).splitlines()]

    def json(self, *options, **keywords):
        printed = self.printed("--print-format", "json", *options, **keywords)
        return [json.loads(line) for line in printed.splitlines()]
