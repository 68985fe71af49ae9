"""What xcb-proto's XML leaves out or has wrong. In the C here, {name} is a field's value."""

from __future__ import annotations

from xcb import Node

# Errors and event codes that the extensions' C headers define.
MISSING_ERRORS = {"SYNC": {2: "Fence"}, "XFIXES": {1: "Barrier"}, "RANDR": {4: "Lease"}}
RESERVED_EVENTS = {"GLX": 17}

# Sizes of lists and of padding: the file, an element's path in it, and the right number. These
# replies have 32 bytes before their tails, as glxproto.h and XvMCproto.h show; the XML gives 36.
SIZES = [
    ("glx", "request[@name='VendorPrivateWithReply']/reply/list[@name='data1']/value", 20),
    ("xvmc", "request[@name='CreateContext']/reply/pad[@bytes='20']", 16),
]

# The lengths of lists.
COUNTS = {
    # The last character is padding if odd_length is set.
    ("QueryTextExtents", "string"): "(scope->length - 8) / 2 - ({odd_length} != 0)",
    # Each size has a list of rates, from version 1.1 on. nInfo counts their 16-bit words.
    ("GetScreenInfo", "rates"): "{nInfo} ? {nSizes} : 0",
}

# Which member of a union is in use: the selector, each member's value of it (or the enum whose
# values follow the members' order), and the member that stands for any other value.
UNIONS: dict[str, tuple[str, dict[str, int] | str, str]] = {
    "ClientMessageData": ("{format}", {"data16": 16, "data32": 32}, "data8"),
    "NotifyData": ("{subCode}", "Notify", ""),
    "Action": ("{type}", "SAType", "type"),
    "Behavior": ("{type}", "BehaviorType", "common"),
}


def apply(namespace: Node) -> None:
    """Changes a file's XML before xcbgen reads it. A release that has mended it is left alone."""
    for header, path, size in SIZES:
        for element in namespace.root.findall(path) if header == namespace.header else []:
            element.text = str(size)
            element.set("bytes", str(size))
