"""X clients that write their own bytes. Usage: raw_client.py SCENARIO [ARGUMENT]."""

import contextlib
import os
import select
import socket
import struct
import sys

GET_INPUT_FOCUS = struct.pack("<BxH", 43, 1)


def connect(prefix="\0"):
    client = socket.socket(socket.AF_UNIX)
    client.connect(f"{prefix}/tmp/.X11-unix/X{os.environ['DISPLAY'][1:]}")
    return client


def setup(order="<", cookie=b""):
    name = b"MIT-MAGIC-COOKIE-1" if cookie else b""
    first = b"l" if order == "<" else b"B"
    head = struct.pack(f"{order}cxHHHHxx", first, 11, 0, len(name), len(cookie))
    return head + name + bytes(-len(name) % 4) + cookie


def receive(client, length):
    return client.recv(length, socket.MSG_WAITALL)


def is_accepted(client, order="<"):
    status, words = struct.unpack(f"{order}B5xH", receive(client, 8))
    receive(client, 4 * words)
    return status == 1


def ready():
    client = connect()
    client.sendall(setup())
    assert is_accepted(client)
    return client


def trickle():
    """Big-endian, by way of the socket file, a byte at a time."""
    client = connect(prefix="")
    for byte in setup(">") + struct.pack(">BxH", 43, 1):
        client.send(bytes([byte]))
    assert is_accepted(client, ">")
    assert receive(client, 32)[:4:3] == b"\1\1"


def own_cookie():
    client = connect()
    client.sendall(setup(cookie=b"x" * 16))
    print("accepted" if is_accepted(client) else "refused")


def half_close():
    client = ready()
    client.sendall(GET_INPUT_FOCUS)
    assert len(receive(client, 32)) == 32
    client.shutdown(socket.SHUT_WR)
    assert client.recv(1) == b""


def crowd(count):
    for client in [ready() for _ in range(int(count))]:
        client.sendall(GET_INPUT_FOCUS)
        assert len(receive(client, 32)) == 32


def excess(count):
    """Prints how many connections were served, and checks that room comes back."""
    served = []
    for _ in range(int(count)):
        with contextlib.suppress(ConnectionError, struct.error):
            served.append(ready())
    served.pop().close()
    for client in [*served, ready()]:
        client.sendall(GET_INPUT_FOCUS)
        assert len(receive(client, 32)) == 32
    print(len(served) + 1)


def batches(count, size):
    """Sends its queries one by one, and waits after each batch."""
    client = ready()
    for _ in range(int(count)):
        for _ in range(int(size)):
            client.sendall(GET_INPUT_FOCUS)
        assert len(receive(client, 32 * int(size))) == 32 * int(size)


def replay(path):
    """Sends each line of hexadecimal as one write, and waits for a reply after each."""
    client = ready()
    with open(path) as lines:
        for line in lines:
            client.sendall(bytes.fromhex(line))
            receive(client, 32)


def grabbed(count):
    """Sends requests of 64 KiB to a grabbed server until it must wait, and then lets it go."""
    grabber, sender = ready(), ready()
    grabber.sendall(struct.pack("<BxH", 36, 1) + GET_INPUT_FOCUS)
    receive(grabber, 32)
    rest = (struct.pack("<BxH", 127, 16384) + bytes(65532)) * int(count) + GET_INPUT_FOCUS
    while select.select([], [sender], [], 0.3)[1]:
        rest = rest[sender.send(rest, socket.MSG_DONTWAIT) :]
    grabber.close()
    sender.sendall(rest)
    assert struct.unpack_from("<BxH", receive(sender, 32)) == (1, int(count) + 1)


def as_user(uid):
    """Tries both sockets as another user, and prints what came of it."""
    os.seteuid(int(uid))
    for prefix in ("\0", ""):
        try:
            client = connect(prefix)
            client.sendall(setup())
            print("answered" if client.recv(1) else "refused")
        except (ConnectionError, PermissionError):
            print("refused")


globals()[sys.argv[1]](*sys.argv[2:])
