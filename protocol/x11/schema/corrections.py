"""What xcb-proto's XML leaves out or has wrong. In the C here, {name} is a field's value."""

# Errors and event codes that the extensions' C headers define.
MISSING_ERRORS = {"SYNC": {2: "Fence"}, "XFIXES": {1: "Barrier"}, "RANDR": {4: "Lease"}}
RESERVED_EVENTS = {"GLX": 17}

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
