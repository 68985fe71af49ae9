"""Loads xcb-proto's descriptions with its own xcbgen."""

import importlib
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

# xcbgen has no type annotations, so its modules, types, fields and expressions are all this.
Node = Any


def load(folder: Path, correct: Callable[[Node], None]) -> list[Node]:
    """One resolved module for each XML file: the core protocol first, then the extensions."""
    # As it is imported, xcbgen looks in __main__ for output callbacks. We never call them.
    vars(sys.modules["__main__"])["output"] = defaultdict(lambda: None)
    state = importlib.import_module("xcbgen.state")
    modules = [state.Module(str(path), None) for path in sorted(folder.glob("*.xml"))]
    for module in modules:
        correct(module.namespace)
        module.register()
        module.resolve()
    return sorted(modules, key=lambda module: bool(module.namespace.is_ext))


def declared(module: Node, kind: str) -> list[tuple[str, Node]]:
    """The module's own items of one of xcbgen's classes, with their qualified names."""
    prefix = module.namespace.ext_xname + ":" if module.namespace.is_ext else ""
    return [(prefix + name[-1], item) for name, item in module.all if type(item).__name__ == kind]
