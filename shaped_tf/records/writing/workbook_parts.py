"""A workbook as the zip of XML parts that it is, so that those not edited stay byte for byte.

openpyxl saves only what it understands, which leaves out charts, formulas' values and much else.
"""

import io
import posixpath
import urllib.parse
import zipfile
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

Element = ElementTree.Element


class Parts:
    """Parses the parts that are asked for, and saves them with whatever was done to them."""

    def __init__(self, content: bytes) -> None:
        self.archive = zipfile.ZipFile(io.BytesIO(content))
        self._edited: dict[str, Element] = {}

    def read(self, path: str) -> Element:
        """Parses a part. Names keep their prefixes, since Excel refers to some by them."""
        builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        parser.CharacterDataHandler = builder.data
        parser.EntityDeclHandler = _refuse_entity
        with self.archive.open(path) as file:
            parser.ParseFile(file)
        return builder.close()

    def edit(self, path: str) -> Element:
        """Parses a part that is to be saved again."""
        if path not in self._edited:
            self._edited[path] = self.read(path)
        return self._edited[path]

    def related(self, path: str, kind: str) -> dict[str, str]:
        """Gives the paths of the parts of one kind that a part refers to, by their ids."""
        folder, name = posixpath.split(path)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        if listing not in self.archive.namelist():
            return {}
        return {
            link.attrib["Id"]: posixpath.normpath(
                posixpath.join("/", folder, urllib.parse.unquote(link.attrib["Target"]))
            ).lstrip("/")
            for link in self.read(listing)
            if link.attrib["Type"].endswith(f"/{kind}")
        }

    def saved(self) -> bytes:
        """Gives the whole workbook."""
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as copy:
            for path in dict.fromkeys(self.archive.namelist()):
                if path in self._edited:
                    xml = ElementTree.tostring(self._edited[path], "UTF-8", xml_declaration=True)
                    copy.writestr(path, xml.replace(b"\r", b"&#13;"))
                else:
                    copy.writestr(path, self.archive.read(path))
        return content.getvalue()


def children(parent: Element, *names: str) -> list[Element]:
    """Lists the children that have one of some names, whatever their prefix."""
    return [child for child in parent if child.tag.rpartition(":")[2] in names]


def descendants(root: Element, *names: str) -> list[Element]:
    """Does the same at any depth."""
    return [element for element in root.iter() if element.tag.rpartition(":")[2] in names]


def like(relative: Element, name: str, /, **attributes: object) -> Element:
    """Makes an element in the namespace of another."""
    prefix, colon, _ = relative.tag.rpartition(":")
    return Element(prefix + colon + name, {key: str(value) for key, value in attributes.items()})


def _refuse_entity(*_: Any) -> None:
    raise ValueError("it declares an XML entity")
