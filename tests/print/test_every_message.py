"""Every message in xcb-proto decodes to the fields that it was made from, in both byte orders."""

import struct
from random import Random

import pytest
from print.conversation import FIRST_ERROR, FIRST_EVENT, MAJOR, Conversation, padded
from print.instances import Instance, alternatives, declared, modules

MODULES = {getattr(module.namespace, "ext_xname", "core"): module for module in modules()}
RANDR_NOTIFY = "CrtcChange OutputChange OutputProperty ProviderChange ProviderProperty"
RANDR_NOTIFY += " ResourceChange Lease"

# Fields that depend on each other in ways that the XML does not say, and sizes that it has wrong.
GIVEN = {
    ("request", "QueryTextExtents"): {"odd_length": 1, ("count", "string"): 3},
    ("reply", "QueryExtension"): {"present": 0},
    ("reply", "RANDR:GetScreenInfo"): {"nSizes": 2, "nInfo": 6, "nRates": 2, ("count", "rates"): 2},
    ("reply", "GLX:GetFBConfigs"): {"num_FB_configs": 2, "num_properties": 3, "length": 12},
    ("reply", "GLX:VendorPrivateWithReply"): {("count", "data1"): 20},
    ("reply", "GLX:GetClipPlane"): {"length": 8},
    ("reply", "XVideo-MotionCompensation:CreateContext"): {"longest pad": 16},
    ("reply", "XFIXES:FetchRegion"): {"length": 4},
}


class Script(Conversation):
    def __init__(self, order, greet=True):
        super().__init__(order, greet=greet)
        self.random, self.expected = Random(1), []

    def instances(self, kind, name, item, given):
        """At least two, and enough to take every case of every switch."""
        untaken, count = alternatives(item), 0
        while count < 2 or (untaken and "subCode" not in given):
            yield (
                made := Instance(item, self.order, self.random, given | GIVEN.get((kind, name), {}))
            )
            untaken -= made.taken
            count += 1
            assert count < 1000, f"{name}: some case is never taken"

    def add_request(self, name, item, made, big):
        opcode = int(item.opcode)
        codes = (MAJOR, opcode) if ":" in name else (opcode, made.data[1])
        self.request(*codes, made.data[4:], big)
        self.expected.append(("request", name, made.fields))

    def add_requests(self, name, item):
        requests = list(self.instances("request", name, item, {}))
        replies = list(self.instances("reply", name, item.reply, {})) if item.reply else []
        for number in range(max(len(requests), len(replies))):
            self.add_request(name, item, requests[number % len(requests)], big=number == 1)
            if replies:
                made = replies[number % len(replies)]
                self.reply(made.data[1], made.data[8:])
                self.expected.append(("reply", name, made.fields))

    def add_events(self, name, item, number):
        given = {"sequence": self.x_seq, "response_type": number + FIRST_EVENT * (":" in name)}
        if item.is_ge_event:
            given |= {"response_type": 35, "extension": MAJOR, "event_type": number}
        variants = {name: given}
        if name.startswith("XKEYBOARD:"):
            variants = {name: given | {"response_type": FIRST_EVENT, "xkbType": number}}
        elif name == "RANDR:Notify":
            names = enumerate(RANDR_NOTIFY.split())
            variants = {f"RANDR:{each}": given | {"subCode": code} for code, each in names}
        for each, fixed in variants.items():
            for made in self.instances("event", each, item, fixed):
                data = bytearray(padded(made.data).ljust(32, b"\0"))
                if item.is_ge_event:
                    struct.pack_into(self.order + "I", data, 4, len(data) // 4 - 8)
                self.send(1, data)
                self.expected.append(("event", each, made.fields))

    def add_errors(self, name, item, number):
        for made in self.instances("error", name, item, {}):
            self.response(0, number + FIRST_ERROR * (":" in name), bytes(made.data[4:]))
            self.expected.append(("error", name, made.fields))

    def check(self, skipped):
        lines = [line for line in self.json("--print-full") if line["name"]][skipped:]
        for line, expected in zip(lines, self.expected, strict=True):
            assert (line["kind"], line["name"], line["fields"]) == expected
            assert not line.keys() & {"malformed", "undecoded", "missing_bytes", "shortened"}, line
        text = [line for line in self.text("--print-full") if " #" in line or "setup" in line]
        for line, (_, name, fields) in zip(text[skipped:], self.expected, strict=True):
            assert f" {name}" in line and all(f" {field}=" in line for field in fields)


def numbered(module, kind):
    for name, item in declared(module, kind):
        number = {key[-1]: int(code) for key, code in item.opcodes.items()}[name.split(":")[-1]]
        # These are templates, which no server sends.
        if number >= 0 and name not in ("GeGeneric", "Present:Generic"):
            yield name, item, number


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("extension", MODULES)
def test_every_message(extension, order):
    module, script = MODULES[extension], Script(order)
    script.enable_big_requests()
    script.extension(extension)
    for name, item in declared(module, "Request"):
        script.add_requests(name, item)
    for event in numbered(module, "Event"):
        script.add_events(*event)
    for error in numbered(module, "Error"):
        script.add_errors(*error)
    script.check(skipped=8)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("status, name", enumerate(["SetupFailed", "Setup", "SetupAuthenticate"]))
def test_every_setup(status, name, order):
    script, core = Script(order, greet=False), MODULES["core"]
    given = {"protocol_major_version": 11, "protocol_minor_version": 0, "status": status}
    given["byte_order"] = ord("l" if order == "<" else "B")
    for side, each in enumerate(["SetupRequest", name]):
        made = Instance(core.get_type(each), order, script.random, given)
        data = bytearray(padded(made.data))
        if side:
            made.fields["length"] = len(data) // 4 - 2
            struct.pack_into(order + "H", data, 6, made.fields["length"])
        script.send(side, data)
        script.expected.append(("setup", each, made.fields))
    script.check(skipped=0)
