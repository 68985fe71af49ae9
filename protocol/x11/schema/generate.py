"""Writes the tables that schema.h declares. Usage: generate.py XML-FOLDER OUTPUT"""

from __future__ import annotations

import sys
from pathlib import Path

import corrections
from layouts import Builder, Pool, Row, Tables, initialiser
from xcb import Node, declared, load

NAME_SIZE = 56
SETUPS = ["SetupFailed", "Setup", "SetupAuthenticate", "SetupRequest"]

PREAMBLE = """#include "protocol/x11/schema/schema.h"

/* Adds up one field of each item of a list, or the bits that are set in it. */
static uint64_t
sum(Slice bytes, uint64_t offset, uint64_t count, unsigned stride, unsigned size, bool counts_bits)
{
	uint64_t total = 0;

	for (; count > 0 && offset < bytes.length; count--, offset += stride) {
		uint64_t value = x11_field_read(&(X11Field){ .size = size }, bytes, offset);

		total += counts_bits ? (uint64_t)__builtin_popcountll(value) : value;
	}
	return total;
}
"""

Numbered = dict[int, int]  # from a code on the wire to an index in x11_types


def code(item: Node, name: str) -> int:
    """Copies of an event or an error share one item, which lists all their codes."""
    short = name.rpartition(":")[2]
    return next(int(number) for key, number in item.opcodes.items() if key[-1] == short)


def array(declaration: str, rows: list[str]) -> str:
    return f"const {declaration}[] = {{\n" + ",\n".join(rows) + "\n};"


class Generator:
    def __init__(self, core: Node) -> None:
        self.tables = Tables()
        self.types, self.indices = Pool(), ["0"]
        self.core = core
        self.plain_error = Builder(self.tables, core).layout(core.get_error("Request"))

    def add_type(self, name: str, kind: str, layout: Row, reply: Row | None = None) -> int:
        if len(name) >= NAME_SIZE:
            raise ValueError(f"{name} does not fit in X11Type.name")
        row: Row = {"name": f'"{name}"', "index": len(self.types.rows), "kind": f"X11_TYPE_{kind}"}
        row["layout"] = initialiser(layout)
        if reply:
            row |= {"has_reply": True, "reply": initialiser(reply)}
        return self.types.add(initialiser(row))

    def table(self, table: Numbered, at_least: int = 0) -> str:
        first, count = len(self.indices), max(max(table, default=-1) + 1, at_least)
        self.indices += [str(table.get(number, 0)) for number in range(count)]
        return f"{{ indices + {first}, {count} }}" if count else "{ 0 }"

    def requests(self, builder: Builder) -> Numbered:
        return {
            int(item.opcode): self.add_type(
                name, "REQUEST", builder.layout(item), item.reply and builder.layout(item.reply)
            )
            for name, item in declared(builder.module, "Request")
        }

    def errors(self, builder: Builder, extension: str) -> Numbered:
        errors = {
            number: (f"{extension}:{name}", self.plain_error)
            for number, name in corrections.MISSING_ERRORS.get(extension, {}).items()
        }
        for name, item in declared(builder.module, "Error"):
            errors[code(item, name)] = (name, builder.layout(item))
        return {n: self.add_type(e[0], "ERROR", e[1]) for n, e in errors.items() if n >= 0}

    def events(self, builder: Builder, extension: str) -> Row:
        classic: Numbered = {}
        generic: Numbered = {}
        subtypes: Numbered = {}
        subtyped_event = -1
        for name, item in declared(builder.module, "Event"):
            if name != "Present:Generic":  # only a template
                table = generic if item.is_ge_event and extension else classic
                table[code(item, name)] = self.add_type(name, "EVENT", builder.layout(item))
        if extension == "XKEYBOARD":
            subtyped_event, subtypes = 0, classic
            classic = {0: self.add_type("XKEYBOARD:Event", "EVENT", {"size": 4})}
        elif extension == "RANDR":
            subtyped_event, layout = 1, builder.layout(builder.module.get_event("Notify"))
            for name, number in builder.module.get_type("Notify").values:
                subtypes[int(number)] = self.add_type(f"RANDR:{name}", "EVENT", layout)
        return {
            "events": self.table(classic, corrections.RESERVED_EVENTS.get(extension, 0)),
            "generic_events": self.table(generic),
            "subtypes": self.table(subtypes),
            "subtyped_event": subtyped_event,
        }

    def extension(self, module: Node) -> str:
        builder = Builder(self.tables, module)
        name = getattr(module.namespace, "ext_xname", "")
        row: Row = {"name": f'"{name}"', "requests": self.table(self.requests(builder))}
        row["errors"] = self.table(self.errors(builder, name))
        return initialiser(row | self.events(builder, name))

    def setups(self) -> str:
        builder = Builder(self.tables, self.core)
        layouts = {name: builder.layout(self.core.get_type(name)) for name in SETUPS}
        types = [self.add_type(name, "SETUP", layout) for name, layout in layouts.items()]
        return self.table(dict(enumerate(types)))

    def source(self, modules: list[Node]) -> str:
        tables = self.tables
        core, *extensions = map(self.extension, modules)
        setups, atoms = self.setups(), tables.enum(self.core.get_type("Atom"))
        cases = [f"case {n}: return {text};" for n, text in enumerate(tables.expressions.rows) if n]
        lines = [
            PREAMBLE,
            "static " + array("uint16_t indices", self.indices),
            f"const X11Extension x11_core = {core};",
            array("X11Extension x11_extensions", extensions),
            f"const X11Table x11_setups = {setups};",
            array("X11Type x11_types", ['{ .name = "" }', *self.types.rows[1:]]),
            array("X11Layout x11_layouts", tables.layouts.rows),
            array("X11Field x11_fields", tables.fields.rows),
            array("X11Enum x11_enums", tables.enums.rows),
            array("X11EnumItem x11_enum_items", tables.enum_items.rows),
            "const char x11_strings[] =",
            *(f'"{text}\\0"' for text in tables.strings),
            ";",
            f"const unsigned x11_n_extensions = {len(extensions)};",
            f"const unsigned x11_n_types = {len(self.types.rows)}, x11_atom_enum = {atoms};",
            "uint64_t x11_evaluate(unsigned expression, const X11Scope *scope) {",
            "switch (expression) {",
            *cases,
            "default: return 0; } }",
        ]
        return "\n".join(lines) + "\n"


if __name__ == "__main__":
    loaded = load(Path(sys.argv[1]), corrections.apply)
    Path(sys.argv[2]).write_text(Generator(loaded[0]).source(loaded))
