"""Turns xcbgen's types into the rows of the field, layout and enum tables, and C expressions."""

from __future__ import annotations

import re
from dataclasses import dataclass

import corrections
from xcb import Node

VARIES = "X11_OFFSET_VARIES"
BASE_TYPES = {"char": "CHAR", "float": "FLOAT", "double": "FLOAT"}
NAMED_TYPES = {"ATOM": "ATOM", "VISUALID": "VISUAL"}

Row = dict[str, object]


def initialiser(row: Row) -> str:
    members = [f".{key} = {1 if value is True else value}" for key, value in row.items() if value]
    return "{ " + (", ".join(members) or "0") + " }"


class Pool:
    """The rows of a C array. Equal runs of rows are stored once, and row 0 stands for none."""

    def __init__(self) -> None:
        self.rows = ["{ 0 }"]
        self.starts: dict[tuple[str, ...], int] = {}

    def add(self, *rows: str) -> int:
        if rows not in self.starts:
            self.starts[rows] = len(self.rows)
            self.rows += rows
        return self.starts[rows]


class Tables:
    def __init__(self) -> None:
        self.fields, self.layouts, self.expressions = Pool(), Pool(), Pool()
        self.enums, self.enum_items = Pool(), Pool()
        self.strings = {"": 0}
        self.strings_size = 1

    def string(self, text: str) -> int:
        if text not in self.strings:
            self.strings[text] = self.strings_size
            self.strings_size += len(text) + 1
        return self.strings[text]

    def enum(self, enum: Node) -> int:
        rows = [f"{{ {self.string(name)}, {value}u }}" for name, value in enum.values]
        return self.enums.add(f"{{ {self.enum_items.add(*rows)}, {len(rows)} }}")


def total_size(kind: Node) -> int | None:
    if kind.is_eventstruct:
        return 32
    if not kind.fixed_size() or getattr(kind, "length_expr", None):
        return None
    return int(kind.get_total_size())


@dataclass
class Scope:
    """Mirrors X11Scope: the fields that an expression may name."""

    container: Node
    outer: Scope | None = None

    def find(self, name: str, path: str = "scope") -> tuple[str, str, Node]:
        """The bytes that hold a field, its offset in them, and its type."""
        members = [m for m in self.container.fields if m.wire and not self.container.is_switch]
        names = [member.field_name for member in members]
        if name not in names and self.outer:
            return self.outer.find(name, path + "->outer")
        index = names.index(name)
        before = [] if self.container.is_union else [member.type for member in members[:index]]
        offset = length(before, self)
        if offset is None or (path != "scope" and "scope" in offset):
            raise LookupError(f"an expression needs {name}, whose offset is not known")
        return f"{path}->bytes", offset, members[index].type

    def read(self, name: str) -> str:
        source, offset, kind = self.find(name)
        return f"(uint64_t)slice_u{8 * kind.size}({source}, {offset})"

    def fill(self, template: str) -> str:
        return re.sub(r"{(\w+)}", lambda match: self.read(match[1]), template)

    def sum(self, expr: Node) -> str:
        source, offset, items = self.find(expr.lenfield_name)
        term, size, counts_bits = expr.rhs, items.member.size, False
        if term and term.op == "popcount":
            term, counts_bits = term.rhs, True
        if term and term.op != "listelement-ref":
            _, inner_offset, inner = Scope(items.member).find(term.lenfield_name)
            offset, size = f"{offset} + {inner_offset}", inner.size
        count = self.expression(items.expr)
        return f"sum({source}, {offset}, {count}, {items.member.size}, {size}, {counts_bits:d})"

    def expression(self, expr: Node) -> str:
        if expr.op is None:
            return self.read(expr.lenfield_name) if expr.nmemb is None else f"{expr.nmemb}ull"
        if expr.op == "sumof":
            return self.sum(expr)
        if expr.op == "enumref":
            return f"{dict(expr.lenfield_type.values)[expr.lenfield_name]}ull"
        right = self.expression(expr.rhs)
        if expr.op == "popcount":
            return f"(uint64_t)__builtin_popcountll({right})"
        if expr.op == "/" and not expr.rhs.nmemb:
            raise ValueError("an expression could divide by zero")
        return f"({self.expression(expr.lhs) if expr.lhs else ''} {expr.op} {right})"


class Builder:
    """Adds the layouts of one module to the tables."""

    def __init__(self, tables: Tables, module: Node):
        self.tables, self.module = tables, module
        self.resources = {
            (*namespace.prefix, element.get("name"))
            for namespace in module.namespaces.values()
            for element in namespace.root
            if element.tag in ("xidtype", "xidunion")
        }

    def value_type(self, member: Node, kind: Node) -> str:
        if member.field_type[-1] in NAMED_TYPES:
            return NAMED_TYPES[member.field_type[-1]]
        if member.field_type in self.resources:
            return "RESOURCE"
        if member.type.is_list and kind.xml_type in ("BYTE", "void"):
            return "BYTE"
        return BASE_TYPES.get(kind.xml_type, "SIGNED" if "INT" in kind.xml_type else "UNSIGNED")

    def symbols(self, container: Node, name: str) -> Row:
        """xcbgen keeps only one of the four attributes that give names to a field's values."""
        element = container.elt.find(f"*[@name='{name}']")
        for key in ("enum", "altenum", "mask", "altmask"):
            if element is not None and key in element.attrib:
                enum = self.module.get_type(element.get(key))
                return {"enumeration": self.tables.enum(enum), "is_mask": key.endswith("mask")}
        return {}

    def nested(self, layout: Row) -> Row:
        return {"type": "X11_FIELD_STRUCT", "layout": self.tables.layouts.add(initialiser(layout))}

    def count(self, container: Node, member: Node, scope: Scope) -> int:
        if template := corrections.COUNTS.get((container.name[-1], member.field_name)):
            return self.tables.expressions.add(scope.fill(template))
        if member.type.expr.op == "calculate_len":
            return 0
        return self.tables.expressions.add(scope.expression(member.type.expr))

    def field(self, container: Node, member: Node, scope: Scope) -> Row:
        kind = member.type
        if kind.is_pad:
            is_fixed = kind.fixed_size()
            return {
                "type": "X11_FIELD_PAD" if is_fixed else "X11_FIELD_ALIGN",
                "size": kind.nmemb if is_fixed else kind.align,
            }
        item = kind.member if kind.is_list or kind.is_expr else kind
        row: Row = {"name": self.tables.string(member.field_name), "size": total_size(item)}
        if kind.is_list:
            row |= {"is_list": True, "count": self.count(container, member, scope)}
        if item.is_eventstruct:
            row |= {"type": "X11_FIELD_BYTE", "size": 1}
            row["count"] = self.tables.expressions.add(f"32 * {scope.expression(kind.expr)}")
        elif item.is_switch:
            row |= self.nested(self.switch(item, Scope(item, scope)))
        elif item.is_union:
            row |= self.nested(self.union(item, Scope(item, scope)))
        elif item.is_container:
            row |= self.nested(self.layout(item, scope))
        else:
            row["type"] = "X11_FIELD_" + self.value_type(member, item)
            row |= self.symbols(container, member.field_name)
        return row

    def with_fields(self, rows: list[Row]) -> Row:
        first = self.tables.fields.add(*map(initialiser, rows)) if rows else 0
        return {"first_field": first, "n_fields": len(rows)}

    def switch(self, switch: Node, scope: Scope) -> Row:
        selector = scope.expression(switch.expr)
        rows = []
        for case in switch.bitcases:
            operator = "&" if case.type.is_bitcase else "=="
            tests = [f"({selector} {operator} {scope.expression(e)})" for e in case.type.expr]
            row = self.nested(self.layout(case.type, scope))
            row["name"] = self.tables.string(case.field_name or "")
            row["condition"] = self.tables.expressions.add(" || ".join(tests))
            rows.append(row | {"offset": VARIES})
        return self.with_fields(rows)

    def union(self, union: Node, scope: Scope) -> Row:
        template, values, default = corrections.UNIONS[union.name[-1]]
        if isinstance(values, str):
            names = [m.field_name for m in union.fields if m.field_name != default]
            numbers = [int(number) for _, number in self.module.get_type(values).values]
            values = dict(zip(names, numbers))
        tests = {name: f"{scope.fill(template)} == {value}" for name, value in values.items()}
        tests[default] = "!(" + " || ".join(tests.values()) + ")"
        rows = [
            self.field(union, member, scope)
            | {"condition": self.tables.expressions.add(tests[member.field_name])}
            for member in union.fields
            if member.field_name in tests
        ]
        return self.with_fields(rows) | {"size": union.size}

    def layout(self, container: Node, outer: Scope | None = None) -> Row:
        scope = Scope(container, outer)
        rows: list[Row] = []
        tail: list[Node] = []
        size = padding = 0
        for member in (member for member in container.fields if member.wire):
            extent = None if tail else total_size(member.type)
            if extent is None:
                offset = VARIES if tail else size
                rows.append(self.field(container, member, scope) | {"offset": offset})
                tail.append(member.type)
                continue
            if member.type.is_pad or (member.auto and member.field_name == "sequence"):
                padding |= ((1 << extent) - 1) << size
            elif not member.auto:
                rows.append(self.field(container, member, scope) | {"offset": size})
            size += extent
        layout = self.with_fields(rows) | {"size": size}
        if outer is None:
            layout |= {"padding": hex(padding % (1 << 64))} | self.tail(tail, size, scope)
        elif getattr(container, "length_expr", None):  # new in xcb-proto 1.15
            layout["measure"] = self.tables.expressions.add(scope.expression(container.length_expr))
        return layout

    def tail(self, tail: list[Node], size: int, scope: Scope) -> Row:
        """What a message's fixed part tells of its length."""
        while tail and tail[-1].is_pad:
            tail.pop()
        if not tail:
            return {}
        if len(tail) == 1 and tail[0].is_list and tail[0].expr.op == "calculate_len":
            stride = total_size(tail[0].member) or 1
            return {"stride": stride if stride % 4 == 0 else 1}
        total = length(tail, scope, size)
        return {"stride": 1, "measure": total and self.tables.expressions.add(total)}


def length(parts: list[Node], scope: Scope, start: int = 0) -> str | None:
    """Where consecutive parts end, if the fields before them tell it."""
    total = ""
    for part in parts:
        if part.is_pad and not part.fixed_size():
            total, start = f"({total}{start + part.align - 1}) / {part.align} * {part.align} + ", 0
        elif (size := total_size(part)) is not None:
            start += size
        elif term := part_length(part, scope):
            total += f"{term} + "
        else:
            return None
    return f"{total}{start}"


def part_length(part: Node, scope: Scope) -> str | None:
    if part.is_list and part.expr.op not in ("calculate_len", "sumof"):
        size = total_size(part.member)
        return f"{size} * {scope.expression(part.expr)}" if size else None
    if part.is_switch and all(c.type.is_bitcase and c.type.size == 4 for c in part.bitcases):
        return f"4 * (uint64_t)__builtin_popcountll({scope.expression(part.expr)})"
    return None
