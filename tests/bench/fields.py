"""Compares what xcap --print, xtrace and tshark say of the same bytes, value by value.

xtrace stands between an application and the server, and what it passes on is captured. Our text is
compared with its log, and our JSON with tshark's PDML. Each value that a peer shows must be the
next of ours in that message under the same name or, if we have no such name, under any other."""

import collections
import json
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import workloads
from support import run

APPLICATIONS = {
    **workloads.APPLICATIONS,
    "emacs": workloads.START_UPS["emacs"],
}

# Where a peer is wrong: patterns of "kind message field", and what the specification says.
PEER_FAULTS = {
    "xtrace": {
        "setup Setup maxkeycode": "max-keycode is byte 35, and never below min-keycode",
        "request QueryColors pixels": "it skips the pixel at byte 8, whose colour is in the reply",
        "reply XKEYBOARD:GetMap deviceid": "deviceID is byte 1; it shows the sequence number",
    },
    "tshark": {
        "event XFIXES:SelectionNotify .*": "it is XFIXES's first event, but is read as the second",
        "event XInputExtension:.* minoropcode": "evtype is at byte 8 of a GenericEvent, not 12",
    },
}

# What tshark shows of headers and padding, which are no fields in xcb-proto.
TSHARK_RAW = re.compile(
    r"x11\.(opcode|extension-minor|request-length|reply|replylength|.*sequencenumber|eventcode|"
    r"error|errorcode|unused|undecoded|eventlength|extension)$"
)
# What xtrace shows of headers and padding, and of what it cannot decode.
XTRACE_RAW = re.compile(
    r"(opcode=\w+ opcode2=\w+ |data1=\w+ data2=\w+ )unparsed-data=.*"
    r"|(not-yet-supported|valueList)=.*"
    r"|(seq|unused)=\w+|(?<= )ClientMessage\(33\)"
)
STRING = r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\""""
NUMBER = r"-?(?:0x[0-9a-f]+|\d+(?:\.\d+)?)"
TOKEN = re.compile(
    rf"(?P<name>[A-Za-z][\w/\[\]-]*)=|(?P<string>{STRING})|<(?P<hex>[0-9a-f]*)>"
    rf"|(?:[A-Za-z][\w/ -]*\()?(?<![\w])(?P<number>{NUMBER})(?:\((?P<symbol>{STRING}|[^()]*)\))?"
    r"|(?P<word>[A-Za-z]\w*)"
)
Value = collections.namedtuple("Value", "name value")


def plain(name):
    return re.sub(r"\[.*|[^a-z0-9]", "", name.lower())


def unquoted(text):
    return text[1:-1].encode().decode("unicode_escape").replace("\\'", "'").encode("latin-1")


def numbers(text):
    """xtrace gives a 16.16 fixed-point number six decimals, and a 32.32 one, a struct, more."""
    decimals = len(text.partition(".")[2])
    if decimals > 6:
        return divmod(round(float(text) * 2**32), 2**32)
    return [round(float(text) * 2**16) if decimals else int(text, 0 if "x" in text else 10)]


def text_values(text):
    """The numbers, characters and atoms' names in a line of ours or xtrace's."""
    name = ""
    for token in TOKEN.finditer(text):
        if token["name"]:
            name = plain(token["name"])
        elif token["string"] or token["hex"]:
            data = unquoted(token["string"]) if token["string"] else bytes.fromhex(token["hex"])
            yield from (Value(name, byte) for byte in data)
        elif token["number"]:
            yield from (Value(name, each) for each in numbers(token["number"]))
            if (token["symbol"] or "").startswith('"'):
                yield Value(name + "_name", token["symbol"])


def json_values(value, name=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from json_values(item, plain(key))
    elif isinstance(value, int | float):
        yield Value(name, value)
    else:
        for item in value.encode("latin-1") if isinstance(value, str) else value:
            yield from json_values(item, name)


def keyed(messages):
    """By the connection's rank, the kind, the sequence number and the rank among those alike."""
    connections, seen, found = {}, collections.Counter(), {}
    for connection, kind, x_seq, message in messages:
        x_seq *= kind != "event"  # xtrace gives an event the number of the latest request
        key = connections.setdefault(connection, len(connections)), kind, x_seq % 65536
        seen[key] += 1
        found[*key, seen[key]] = message
    return found


def printed(pcap, *options):
    return run("xcap", "-r", pcap, "--print", "-", "--print-full", *options).stdout.splitlines()


def our_text(pcap):
    for line in printed(pcap):
        if match := re.match(r" *\S+ (\d+) . (\w+) (?:#(\d+) )?(\D\S*)(?: \(.*?\))?(.*)", line):
            connection, kind, x_seq, name, rest = match.groups()
            yield connection, kind, int(x_seq or 0), (name, list(text_values(rest)))


def as_bytes(values):
    """Both peers show the data of a ClientMessage as bytes, whatever its format."""
    for name, value in values:
        if size := {"data8": 1, "data16": 2, "data32": 4}.get(name):
            yield from (Value("data", byte) for byte in value.to_bytes(size, sys.byteorder))
        else:
            yield Value(name, value)


def our_json(pcap):
    for line in map(json.loads, printed(pcap, "--print-format", "json")):
        if line["name"]:
            fields = line["fields"]
            if line["name"] == "ChangeProperty":
                fields["data"] = line["property_value"]
            message = line["name"], list(json_values(fields))
            yield line["connection"], line["kind"], line["sequence"] or 0, message


def xtrace(log):
    heads = {
        "request": r"<:(\w{4}): *\d+: [^:]*Request\([\d,]+\): \w+",
        "reply": r">:(\w{4}):\d+: Reply to \w+:",
        "event": r">:(\w{4}): Event (?:\(generated\) )?(?:Generic\(35\) \S+ )?\S+",
        "error": r">:(\w{4}):Error \d+=[^:]*:",
        "setup": r"(?:<: am .*|>: Success, version is \S+)()",
    }
    for line in log.read_text("latin-1").splitlines():
        for kind, head in heads.items():
            if match := re.match(rf"(\d+):{head}", line):
                rest = XTRACE_RAW.sub("", line[match.end() :])
                if "Reply to XIQueryDevice" in line:
                    rest = rest.replace(" use=", " type=")
                yield match[1], kind, int(match[2] or "0", 16), list(text_values(rest))


def pdml_values(parent):
    for field in parent:
        name, shown, digits = field.get("name"), field.get("show"), field.get("value", "")
        if not name.startswith("x11.") or TSHARK_RAW.match(name):
            yield from pdml_values(field)
            continue
        short = plain(name.rpartition(".")[2])
        # Text may look like a number, and a list of bytes is shown by its first.
        is_list = short == "data" or digits.startswith(shown.encode().hex())
        is_list |= shown.startswith("0x") and len(shown) - 2 < len(digits) and not len(field)
        if name == "x11.union.xkb_Action":  # it shows every member, whatever the action's type
            kind = int(field[0][0].get("value"), 16)
            yield from pdml_values(field[kind if kind < len(field) - 1 else 0])
        elif re.fullmatch(NUMBER, shown) and not is_list:
            yield Value(short, *numbers(shown))
        elif len(field):
            yield from pdml_values(field)
        else:
            yield from (Value(short, byte) for byte in bytes.fromhex(digits))


def tshark(pcap):
    command = ["tshark", "-n", "-r", pcap, "-Y", "x11", "-T", "pdml"]
    requests = collections.Counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        for packet in (e for _, e in ET.iterparse(process.stdout) if e.tag == "packet"):
            stream = packet.find("proto/field[@name='tcp.stream']").get("show")
            for message in packet.findall("proto[@name='x11']"):
                title = message.get("showname")
                kind = "setup" if "Initial" in title else title.split(", ")[1].split()[-1].lower()
                requests[stream] += kind == "request"
                echoes = [f.get("show") for f in message if "sequencenumber" in f.get("name")]
                x_seq = 0 if kind == "setup" else int(echoes[0]) if echoes else requests[stream]
                yield stream, kind, x_seq, list(pdml_values(message))
            packet.clear()


def forms(value):
    """A peer may show a signed number as unsigned, or the other way round."""
    if isinstance(value, str):
        return [value]
    return [value, *(value + sign * 2**bits for bits in (8, 16, 32) for sign in (1, -1))]


def verdicts(ours, theirs):
    """Yields "same name", "other name" or what differs, with each of the peer's values."""
    their_names = {name for name, _ in theirs}
    named, others = collections.defaultdict(collections.deque), collections.Counter()
    for name, value in ours:
        if name in their_names:
            named[name].append(value)
        else:
            others[value] += 1
    for name, value in theirs:
        if named[name]:
            own = named[name].popleft()
            yield name, "same name" if own in forms(value) else f"{value}, not {own}"
        elif equal := [form for form in forms(value) if others[form]]:
            others[equal[0]] -= 1
            yield name, "other name"
        else:
            yield name, f"{value}, which we lack"


def compare(peer, ours, theirs):
    counts, unexplained = collections.Counter(), {}
    for key, values in theirs.items():
        message, own = ours.get(key, ("missing", []))
        counts["messages"] += 1
        for name, verdict in verdicts(as_bytes(own), values):
            place = f"{key[1]} {message} {name}"
            if not verdict.endswith(" name"):
                known = any(re.fullmatch(pattern, place) for pattern in PEER_FAULTS[peer])
                if not known:
                    unexplained.setdefault(place, f"{verdict} in {key}")
                verdict = "peer wrong" if known else "unexplained"
            counts[verdict] += 1
    return counts, unexplained


def rows(folder, display):
    columns = "messages", "same name", "other name", "peer wrong", "unexplained"
    yield "Application", "Peer", *map(str.capitalize, columns)
    problems = []
    for name, command in APPLICATIONS.items():
        log = folder / f"{name}.xtrace"
        through = ["xtrace", "-n", "-d", f"127.0.0.1:{display}", "-D", ":900", "-o", log, "--"]
        pcap = workloads.capture(folder / f"{name}-xtrace.pcap", display, [*through, *command])
        text, fields = keyed(our_text(pcap)), keyed(our_json(pcap))
        # JSON leaves the event in a SendEvent as characters.
        fields |= {key: message for key, message in text.items() if message[0] == "SendEvent"}
        pairs = {"xtrace": (text, keyed(xtrace(log))), "tshark": (fields, keyed(tshark(pcap)))}
        for peer, pair in pairs.items():
            counts, unexplained = compare(peer, *pair)
            problems += [f"{name}, {peer}: {place}: {why}" for place, why in unexplained.items()]
            yield name, peer, *(f"{counts[column]:,}" for column in columns)
    if problems:
        raise SystemExit("\n".join(problems))
