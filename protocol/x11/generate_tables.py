"""Writes the tables that tables.h declares. Usage: generate_tables.py XML-FOLDER OUTPUT"""

import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import allow_list
from xcb_xml import Field, Layout, Module, load

# Requests that the decoder must do more with than count. The XML marks none of them.
ROLES = {
    "QueryExtension": "QUERY_EXTENSION",
    "BIG-REQUESTS:Enable": "ENABLE_BIG_REQUESTS",
    "ChangeProperty": "CHANGE_PROPERTY",
    "GetProperty": "GET_PROPERTY",
    "ListFontsWithInfo": "FONT_SERIES",
    "RECORD:EnableContext": "RECORD_SERIES",
    "XpExtension:PrintGetDocumentData": "PRINT_SERIES",
    "GLX:GetFBConfigs": "GLX_CONFIGS",
    "GLX:VendorPrivateWithReply": "GLX_VENDOR",
}

# What the extensions' C headers define and the XML lacks.
MISSING_ERRORS = {"SYNC": {2: "Fence"}, "XFIXES": {1: "Barrier"}, "RANDR": {4: "Lease"}}
RESERVED_EVENTS = {"GLX": 17}

Table = dict[int, str]


def initialiser(members: dict[str, object]) -> str:
    return "{ " + ", ".join(f".{key} = {value}" for key, value in members.items()) + " }"


class Generator:
    def __init__(self) -> None:
        self.lines = ['#include "protocol/x11/tables.h"']
        self.n_types = 0

    def layout(self, module: Module, layout: Layout, args: allow_list.Args, text: bool) -> str:
        members: dict[str, object] = {
            "size": layout.size,
            "stride": module.stride(layout) if layout.tail else 0,
            "padding": hex(sum(1 << offset for offset in layout.padding if offset < 64)),
        }
        if measure := module.measure(layout):
            members["measure"] = function = f"measure_{len(self.lines)}"
            self.lines.append(f"static uint64_t {function}(Slice bytes) {{ return {measure}; }}")
        if args:
            types = [allow_list.arg_type(field) for field in args.values()]
            fields = [
                f"{{ {field.offset}, {field.size}, '{kind}' }}"
                for field, kind in zip(args.values(), types, strict=True)
            ]
            spec = " ".join(f"{kind}:{name}" for kind, name in zip(types, args, strict=True))
            members |= {"spec": f'"{spec}"', "n_args": len(args)}
            members["args"] = "{ " + ", ".join(fields) + " }"
        if text:
            members["has_text"] = "true"
        return initialiser(members)

    def add_type(self, module: Module, name: str, kind: str, **members: object) -> str:
        symbol = f"type_{self.n_types}"
        members |= {"name": f'"{full_name(module, name)}"', "index": self.n_types}
        members["kind"] = f"TRACE_NAME_{kind}"
        self.lines.append(f"static const X11Type {symbol} = {initialiser(members)};")
        self.n_types += 1
        return symbol

    def request(self, module: Module, element: ET.Element) -> str:
        name = full_name(module, element.attrib["name"])
        layout = module.layout(element, 4, uses_byte_1=not module.wire_name)
        args = allow_list.request_args(name, layout)
        members = {
            "role": f"X11_ROLE_{ROLES.get(name, 'NONE')}",
            "layout": self.layout(module, layout, args, name in allow_list.NAMING_REQUESTS),
        }
        if (reply := element.find("reply")) is None:
            return self.add_type(module, element.attrib["name"], "REQUEST", **members)
        layout = module.layout(reply, 8, uses_byte_1=True)
        layout.fields["length"] = Field("length", "CARD32", 4, 4, False)
        layout.padding += [2, 3]  # the sequence number is no part of the answer
        args = allow_list.reply_args(name, layout)
        members["reply"] = self.layout(module, layout, args, name in allow_list.NAMING_REPLIES)
        members["comparable"] = str(allow_list.is_comparable(name)).lower()
        return self.add_type(module, element.attrib["name"], "QUERY", **members)

    def events(self, module: Module) -> tuple[Table, Table]:
        """Classic and generic events, which are numbered apart."""
        originals = {event.get("name"): event for event in module.root.findall("event")}
        classic: Table = {}
        generic: Table = {}
        for element in [*originals.values(), *module.root.findall("eventcopy")]:
            original = originals[element.get("ref", element.get("name"))]
            is_generic = original.get("xge") == "true"
            if module.wire_name == "Present" and not is_generic:
                continue  # only a template
            layout = module.layout(original, 10 if is_generic else 4, uses_byte_1=not is_generic)
            members = self.layout(module, layout, allow_list.event_args(layout), False)
            symbol = self.add_type(module, element.attrib["name"], "EVENT", layout=members)
            table = generic if is_generic and module.wire_name else classic
            table[int(element.attrib["number"])] = symbol
        return classic, generic

    def errors(self, module: Module) -> Table:
        elements = [*module.root.findall("error"), *module.root.findall("errorcopy")]
        names = {int(e.attrib["number"]): e.attrib["name"] for e in elements}
        names = MISSING_ERRORS.get(module.wire_name, {}) | names
        return {n: self.add_type(module, name, "ERROR") for n, name in names.items() if n >= 0}

    def table(self, table: Table, at_least: int = 0) -> str:
        if not table:
            return "{ 0 }"
        count = max(max(table) + 1, at_least)
        symbol = f"table_{len(self.lines)}"
        entries = ", ".join(f"[{number}] = &{entry}" for number, entry in sorted(table.items()))
        self.lines.append(f"static const X11Type *const {symbol}[{count}] = {{ {entries} }};")
        return f"{{ {symbol}, {count} }}"

    def extension(self, module: Module) -> str:
        requests = module.root.findall("request")
        events, generic = self.events(module)
        subtypes: Table = {}
        subtyped_event = -1
        if module.wire_name == "XKEYBOARD":
            subtyped_event, subtypes = 0, events
            events = {0: self.add_type(module, "Event", "EVENT")}
        elif module.wire_name == "RANDR":
            subtyped_event = 1
            for item in module.root.findall("enum[@name='Notify']/item"):
                number = int(item.findtext("value", ""))
                subtypes[number] = self.add_type(module, item.attrib["name"], "EVENT")
        by_opcode = {int(e.attrib["opcode"]): self.request(module, e) for e in requests}
        return initialiser(
            {
                "name": f'"{module.wire_name}"',
                "requests": self.table(by_opcode),
                "events": self.table(events, RESERVED_EVENTS.get(module.wire_name, 0)),
                "generic_events": self.table(generic),
                "subtypes": self.table(subtypes),
                "subtyped_event": subtyped_event,
                "errors": self.table(self.errors(module)),
            }
        )

    def source(self, modules: dict[str, Module]) -> str:
        core = self.extension(modules["xproto"])
        extensions = [self.extension(module) for module in modules.values() if module.wire_name]
        ending = [
            f"const X11Extension x11_core = {core};",
            "const X11Extension x11_extensions[] = {\n" + ",\n".join(extensions) + "\n};",
            f"const unsigned x11_n_extensions = {len(extensions)};",
            f"const unsigned x11_n_types = {self.n_types};",
        ]
        return "\n".join(self.lines + ending) + "\n"


def full_name(module: Module, name: str) -> str:
    return f"{module.wire_name}:{name}" if module.wire_name else name


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(Generator().source(load(Path(sys.argv[1]))))
