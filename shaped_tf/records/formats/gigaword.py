"""English Gigaword, as LDC's SGML or as Annotated Gigaword's XML.

The SGML is not XML, and nearly all of the XML is annotation, so both are scanned for the few tags
that matter. No DTD is read, and no entity that one declares is expanded.
"""

import html
import re
from collections.abc import Iterator

from shaped_tf.records.record import MAX_RECORD_CHARACTERS, BadRecord, Row, too_long

BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
"""How the Penn Treebank writes brackets."""

_MAX_TAG = 1000
_BOUNDARY = re.compile(rf"<DOC\b[^<>]{{0,{_MAX_TAG}}}>?|</DOC>|</TEXT>")
_ATTRIBUTE = re.compile(r"""\b(id|type)\s*=\s*["']?([^\s"'>]+)""")
_ENTITY = re.compile(r"&(?:amp|AMP|lt|LT|gt|GT|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_ID = re.compile(r"[A-Za-z]{3}[\w.-]*")
_STRUCTURE = re.compile(r"</?(?:P|TEXT|HEADLINE|DATELINE)>")
_PARSE_TREE = re.compile(r"\A\s*\((?: \([A-Z]|\(\))|\([A-Z]+ \([A-Z]+ ")
_LEAF = re.compile(r" ([^\s()]+)\)")
_MONTH = re.compile(r"(?<!\d)(\d{6})\d\d(?!\d)")


class Document(dict[str, str]):
    """A document's `id`, `type`, `source`, `target` and `style`.

    Attributes:
        tokenized: Whether the texts are the leaves of parse trees.
    """

    tokenized = False

    @property
    def month(self) -> str:
        """The month in the id, such as "200905", if it has one."""
        return found[1] if (found := _MONTH.search(self["id"])) else ""


def recognises(start: str) -> bool:
    """Says whether a file that starts so is Gigaword."""
    return start.lstrip().startswith("<") and bool(re.search(r"<DOC\s", start))


def read(blocks: Iterator[str], name: str) -> Iterator[Row | BadRecord]:
    """Reads each document's headline and first paragraph. The publisher is the style."""
    opening, where, previous, size = "", "", "", 0
    body: list[str] | None = None  # None between the end of a text and the next document.
    for line, text, tag in _scan(blocks):
        if body is not None:
            body.append(text)
            size += len(text)
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(where)
        if not tag:
            continue
        if tag.startswith("<DOC"):
            if body is not None:
                yield BadRecord(where, "document with no end")
            opening, where, body, size = tag, f"{name}, line {line}", [], 0
        elif body is not None:
            yield _document(opening, "".join(body), where)
            body = None
        elif (previous, tag) != ("</TEXT>", "</DOC>"):
            yield BadRecord(f"{name}, line {line}", "document with no start")
        previous = tag
    if body is not None:
        yield BadRecord(where, "document with no end")


def _scan(blocks: Iterator[str]) -> Iterator[tuple[int, str, str]]:
    """Yields stretches of text, each with the line that it ends on and the tag after it, if any."""
    line = 1
    for block in _with_whole_tags(blocks):
        at = 0
        for tag in _BOUNDARY.finditer(block):
            line += block.count("\n", at, tag.start())
            yield line, block[at : tag.start()], tag[0]
            line, at = line + tag[0].count("\n"), tag.end()
        line += block.count("\n", at)
        yield line, block[at:], ""


def _with_whole_tags(blocks: Iterator[str]) -> Iterator[str]:
    """Moves the last tag of each block to the next, which may hold the rest of it."""
    rest = ""
    for block in blocks:
        block = rest + block
        cut = block.rfind("<", -_MAX_TAG - len("<DOC"))
        block, rest = (block, "") if cut < 0 else (block[:cut], block[cut:])
        yield block
    yield rest


def _document(opening: str, body: str, where: str) -> Row | BadRecord:
    attributes = dict(_ATTRIBUTE.findall(opening))
    if not _ID.fullmatch(key := attributes.get("id", "")):
        return BadRecord(where, "document with no id", "one starts with its publisher's letters")
    document = Document(id=key, type=attributes.get("type", ""), style=key[:3].upper())
    for role, tag in (("source", "P"), ("target", "HEADLINE")):
        before, opened, rest = body.partition(f"<{tag}>")
        text, closed, _ = rest.partition(f"</{tag}>")
        if (opened and not closed) or f"</{tag}>" in before or _STRUCTURE.search(text):
            return BadRecord(where, "document with unmatched tags", f"<{tag}>")
        if _PARSE_TREE.search(text):
            document.tokenized = True
            text = " ".join(BRACKETS.get(leaf, leaf) for leaf in _LEAF.findall(text))
        document[role] = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()
    return Row(where, document)
