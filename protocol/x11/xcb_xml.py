"""Reads xcb-proto's XML, and works out where each field of a message lies."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from pathlib import Path

BASE_SIZES = {
    **dict.fromkeys(["CARD8", "INT8", "BYTE", "BOOL", "char", "void"], 1),
    **dict.fromkeys(["CARD16", "INT16"], 2),
    **dict.fromkeys(["CARD32", "INT32", "float"], 4),
    **dict.fromkeys(["CARD64", "INT64", "double"], 8),
}
PARTS = {"field", "exprfield", "pad", "list", "switch", "valueparam"}


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    offset: int
    size: int
    is_id: bool

    def read(self) -> str:
        return f"(uint64_t)slice_u{8 * self.size}(bytes, {self.offset})"


@dataclass
class Layout:
    """A message: fields at fixed offsets up to `size`, then a tail whose length varies."""

    size: int
    fields: dict[str, Field] = field(default_factory=dict)
    padding: list[int] = field(default_factory=list)
    tail: list[ET.Element] = field(default_factory=list)


class Irregular(Exception):
    """The length of a tail does not follow from the fixed fields."""


def parts(element: ET.Element) -> list[ET.Element]:
    return [child for child in element if child.tag in PARTS and child.get("type") != "fd"]


class Module:
    """One XML file: the core protocol or an extension."""

    def __init__(self, path: Path, modules: dict[str, "Module"]):
        self.root = ET.parse(path).getroot()
        self.header = self.root.attrib["header"]
        self.wire_name = self.root.get("extension-xname", "")
        self.modules = modules
        tags = {"struct", "union", "xidtype", "xidunion", "typedef", "eventstruct"}
        self.types = {e.get("newname", e.get("name")): e for e in self.root if e.tag in tags}

    def visible(self) -> list["Module"]:
        imports = [self.modules[e.text or ""] for e in self.root.findall("import")]
        return [self, *(m for module in imports for m in module.visible()), self.modules["xproto"]]

    def resolve(self, name: str) -> tuple["Module", ET.Element]:
        header, _, name = name.rpartition(":")
        scope = [self.modules[header]] if header else self.visible()
        return next((module, module.types[name]) for module in scope if name in module.types)

    def is_id(self, name: str) -> bool:
        return name not in BASE_SIZES and self.resolve(name)[1].tag in ("xidtype", "xidunion")

    def type_size(self, name: str) -> int | None:
        if name in BASE_SIZES:
            return BASE_SIZES[name]
        module, element = self.resolve(name)
        if element.tag == "typedef":
            return module.type_size(element.attrib["oldname"])
        if element.tag not in ("struct", "union"):
            return 32 if element.tag == "eventstruct" else 4
        sizes = [module.part_size(part) for part in parts(element)]
        known = [size for size in sizes if size is not None]
        if known != sizes:
            return None
        return sum(known) if element.tag == "struct" else max(known)

    def part_size(self, part: ET.Element) -> int | None:
        if part.tag == "pad":
            return int(part.attrib["bytes"]) if "bytes" in part.attrib else None
        if part.tag in ("field", "exprfield"):
            return self.type_size(part.attrib["type"])
        if part.tag == "list" and (count := part.findtext("value")):
            size = self.type_size(part.attrib["type"])
            return size and size * int(count)
        return None

    def layout(self, element: ET.Element, header_size: int, uses_byte_1: bool) -> Layout:
        """Most headers lend their second byte to the first field, if that fits."""
        layout = Layout(header_size)
        rest = parts(element)
        if uses_byte_1 and rest and self.part_size(rest[0]) == 1:
            self.place(layout, rest.pop(0), 1, 1)
        elif uses_byte_1:
            layout.padding.append(1)
        while rest and (size := self.part_size(rest[0])) is not None:
            self.place(layout, rest.pop(0), layout.size, size)
            layout.size += size
        while rest and rest[-1].tag == "pad":
            rest.pop()
        layout.tail = rest
        return layout

    def place(self, layout: Layout, part: ET.Element, offset: int, size: int) -> None:
        if part.tag == "pad":
            layout.padding += range(offset, offset + size)
        elif part.tag != "list":
            name, type_name = part.attrib["name"], part.attrib["type"]
            bare_type = type_name.rpartition(":")[2]
            layout.fields[name] = Field(name, bare_type, offset, size, self.is_id(type_name))

    def measure(self, layout: Layout) -> str | None:
        """A C expression for the length of a message with a tail, less its last padding."""
        total = str(layout.size)
        try:
            for part in layout.tail:
                if part.get("align") == "4":
                    total = f"x11_pad({total})"
                else:
                    total += f" + {self.part_length(part, layout)}"
        except Irregular:
            return None
        return total if layout.tail else None

    def part_length(self, part: ET.Element, layout: Layout) -> str:
        if part.tag == "list" and len(part) and (size := self.type_size(part.attrib["type"])):
            return f"{size} * {expression(part[0], layout)}"
        if part.tag == "switch" and part.find("case") is None:
            cases = part.findall("bitcase")
            if all([self.part_size(p) for p in parts(case)] == [4] for case in cases):
                return f"4 * (uint64_t)__builtin_popcountll({expression(part[0], layout)})"
        raise Irregular

    def stride(self, layout: Layout) -> int:
        """The size of the items of a list that simply fills the rest of the message, or 1."""
        if [(part.tag, len(part)) for part in layout.tail] != [("list", 0)]:
            return 1
        size = self.type_size(layout.tail[0].attrib["type"]) or 1
        return size if size % 4 == 0 else 1


def expression(element: ET.Element, layout: Layout) -> str:
    text = (element.text or "").strip()
    if element.tag == "value":
        return text
    if element.tag == "fieldref" and text in layout.fields:
        return layout.fields[text].read()
    if element.tag == "op":
        operator = element.attrib["op"]
        if operator in "+-*&" or (operator == "/" and element[1].tag == "value"):
            left, right = (expression(operand, layout) for operand in element)
            return f"({left} {operator} {right})"
    raise Irregular


def load(folder: Path) -> dict[str, Module]:
    modules: dict[str, Module] = {}
    for path in sorted(folder.glob("*.xml")):
        module = Module(path, modules)
        modules[module.header] = module
    return modules
