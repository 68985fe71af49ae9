"""Makes up messages from xcb-proto's descriptions, with the fields that each should decode to.

It shares only the loading of the XML with the product's generator."""

import operator
import struct
import subprocess
import sys
from collections import ChainMap
from pathlib import Path

from support import ROOT

sys.path.append(str(ROOT / "protocol" / "x11" / "schema"))
from xcb import declared, load  # noqa: E402, F401

FORMATS = {
    **dict.fromkeys(["CARD8", "BYTE", "BOOL", "void", "char"], "B"),
    **{"CARD16": "H", "CARD32": "I", "CARD64": "Q", "INT8": "b", "INT16": "h", "INT32": "i"},
    **{"INT64": "q", "float": "f", "double": "d"},
}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv}
OPERATORS["&"] = operator.and_

# From the XKB specification, "Key Behavior". Actions and RandR's notifications count from 0.
BEHAVIOURS = [0, 1, 2, 3, 4, 0x81, 0x82, 0x83, 0x84]


def modules():
    folder = subprocess.check_output(["pkg-config", "--variable=xcbincludedir", "xcb-proto"])
    return load(Path(folder.decode().strip()), correct=lambda namespace: None)


def evaluate(expr, known):
    if expr.op is None:
        return known[expr.lenfield_name] if expr.nmemb is None else expr.nmemb
    if expr.op == "enumref":
        return int(dict(expr.lenfield_type.values)[expr.lenfield_name])
    if expr.op == "listelement-ref":
        return known["item"]
    if expr.op == "sumof":
        items = known[expr.lenfield_name]
        scopes = [item if isinstance(item, dict) else {"item": item} for item in items]
        return sum(evaluate(expr.rhs, scope) for scope in scopes) if expr.rhs else sum(items)
    right = evaluate(expr.rhs, known)
    if expr.op in ("popcount", "~"):
        return ~right if expr.op == "~" else right.bit_count()
    return OPERATORS[expr.op](evaluate(expr.lhs, known), right)


def counters(expr):
    """The fields that must be small if the expression is to be."""
    if expr is None or expr.op == "popcount":
        return set()
    return {expr.lenfield_name} | counters(expr.lhs) | counters(expr.rhs)


def parts(kind):
    """The type and all those inside it."""
    yield kind
    if kind.is_list:
        yield from parts(kind.member)
    elif kind.is_container and not kind.is_eventstruct:
        for field in kind.bitcases if kind.is_switch else kind.fields:
            yield from parts(field.type)


def alternatives(kind):
    """Every case of a switch and every member of a union that a message may have."""
    found = set()
    for part in parts(kind):
        if part.is_case_or_bitcase:
            found.add(part)
        elif part.is_union and not part.is_eventstruct:
            found |= {f for f in part.fields if f.field_name not in ("type", "common")}
    return found


class Instance:
    """One random message in `data`, and its `fields`. `given` fixes some, and the header's."""

    def __init__(self, kind, order, random, given):
        self.order, self.random, self.given = order, random, given
        self.data, self.taken = bytearray(), set()
        self.small, self.choices = set(), {"format": [8, 16, 32]}
        for part in parts(kind):
            if part.is_list:
                self.small |= counters(part.expr)
            elif part.is_switch and part.bitcases[0].type.is_case:
                values = [evaluate(e, {}) for case in part.bitcases for e in case.type.expr]
                self.choices[part.expr.lenfield_name] = values
        self.fields = self.container(kind, ChainMap())

    def pick(self, name, code):
        if name in self.given:
            return self.given[name]
        if name in self.choices:
            return self.random.choice(self.choices[name])
        if name in self.small:
            return self.random.randrange(4)
        if code in "fd":
            return self.random.randrange(-(2**20), 2**20) / 4
        bits = 8 * struct.calcsize(code)
        return self.random.getrandbits(bits) - (code.islower() << bits - 1)

    def value(self, name, kind, known):
        if kind.is_union:
            return self.union(kind, known)
        if kind.is_container:
            return self.container(kind, known)
        code = FORMATS[(kind.member if kind.is_expr else kind).xml_type]
        value = self.pick(name, code)
        self.data += struct.pack(self.order + code, value)
        return value

    def list(self, name, kind, known):
        count = self.given.get(("count", name))
        if count is None and kind.expr.op != "calculate_len":
            count = evaluate(kind.expr, known)
        if kind.member.is_eventstruct:
            self.data += (events := self.random.randbytes(32 * count))
            return list(events)
        wanted = self.random.randrange(4) if count is None else count
        items = []
        # Nothing tells an open list from its padding, so it fills that too.
        while len(items) < wanted or (count is None and len(self.data) % 4):
            items.append(self.value(name, kind.member, known))
        is_text = getattr(kind.member, "xml_type", None) == "char"
        return bytes(items).decode("latin-1") if is_text else items

    def union(self, kind, known):
        members = [field for field in kind.fields if field.field_name not in ("type", "common")]
        start, given = len(self.data), self.given
        if kind.name[-1] == "ClientMessageData":
            index = [8, 16, 32].index(known["format"])
        elif kind.name[-1] == "NotifyData":
            index = known["subCode"]
        else:
            index = self.random.randrange(len(members))
            self.given = given | {"type": BEHAVIOURS[index] if "Behavior" in kind.name else index}
        self.taken.add(member := members[index])
        fields = {member.field_name: self.field(member, known)}
        self.given = given
        self.data += self.random.randbytes(start + kind.size - len(self.data))
        return fields

    def switch(self, kind, known):
        selector, fields = evaluate(kind.expr, known), {}
        for case in kind.bitcases:
            test = operator.and_ if case.type.is_bitcase else operator.eq
            if any(test(selector, evaluate(expr, known)) for expr in case.type.expr):
                self.taken.add(case.type)
                inner = self.container(case.type, known)
                fields |= {case.field_name: inner} if case.field_name else inner
        return fields

    def field(self, field, known):
        if field.type.is_switch:
            return self.switch(field.type, known)
        return (self.list if field.type.is_list else self.value)(
            field.field_name, field.type, known
        )

    def container(self, kind, outer):
        start, known, fields = len(self.data), outer.new_child(), {}
        for field in (field for field in kind.fields if field.wire):
            if field.type.is_pad:
                fixed = field.type.fixed_size()
                size = field.type.nmemb if fixed else -len(self.data) % field.type.align
                self.data += self.random.randbytes(min(size, self.given.get("longest pad", size)))
                continue
            known[field.field_name] = self.field(field, known)
            if not field.auto:
                fields[field.field_name] = known[field.field_name]
        if kind.length_expr:  # XInput's DeviceClass, which later versions may lengthen
            self.data += self.random.randbytes(-len(self.data) % 4 + 4 * self.random.randrange(2))
            fields["len"] = (len(self.data) - start) // 4
            struct.pack_into(self.order + "H", self.data, start + 2, fields["len"])
        return fields
