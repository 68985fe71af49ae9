"""Writes the core protocol's predefined atoms, from xproto.xml, as rows of a C array."""

import sys
from xml.etree import ElementTree


def main(xproto: str) -> None:
    for item in ElementTree.parse(xproto).iterfind("enum[@name='Atom']/item"):
        if (value := item.findtext("value")) != "0":
            print(f'[{value}] = "{item.get("name")}",')


if __name__ == "__main__":
    main(sys.argv[1])
