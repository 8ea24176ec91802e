"""Getting a lead out of a full article: stripping HTML and taking the first sentences."""

import html.parser
import re

_MAX_HTML = 2**20
_UNSEEN = {"script", "style", "title", "template", "noscript", "figcaption"}
_INLINE = {"a", "abbr", "b", "cite", "code", "em", "font", "i", "mark", "small", "span", "strong"}
_INLINE |= {"sub", "sup", "time", "u", "wbr"}
_TAG_START = re.compile(r"<(?=[a-zA-Z/!?][^<>]*>)|(<)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)  # html.parser is quadratic on open ones.
# "AT&T" and "x?a=1&copy=2" hold no entity, though a browser would find one in the second.
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")
_SENTENCE_END = re.compile(
    r"(?<![.!?])[.!?]+[\"'\u2019\u201d\u00bb)\]]*(?= [\"'\u2018\u201c\u00ab(\[\u00bf\u00a1]*(\w))"
    r"|[\u3002\uff01\uff1f\u0964\u061f]+[\u201d\u300d\u300f]*"
)
_ABBREVIATION = re.compile(
    r"(?<![\w'\u2019])(?:[^\W\d]|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt|Capt"
    r"|Maj|Adm|Inc|Corp|Co|Ltd|Bros|No|vs|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|Calif|Fla)$"
)


class _TextCollector(html.parser.HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._inside = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN and not self._inside:
            self._inside = tag
        self.parts.append("" if tag in _INLINE else " ")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = ""
        self.parts.append("" if tag in _INLINE else " ")

    def handle_data(self, data: str) -> None:
        if not self._inside:
            self.parts.append(data)


def strip_html(text: str) -> str:
    """Gives the text that a reader of the page would see. A `<` that opens no tag stays."""
    if "<" not in text and "&" not in text:
        return text
    text = text[:_MAX_HTML].replace("<![CDATA[", "").replace("]]>", "").replace("<![", "<!")
    text = _BARE_AMPERSAND.sub("&amp;", _COMMENT.sub("", text))
    collector = _TextCollector()
    collector.feed(_TAG_START.sub(lambda match: "&lt;" if match[1] else "<", text))
    collector.close()
    return "".join(collector.parts)


def lead(text: str, sentences: int) -> str:
    """Gives the first sentences of single-spaced text. Initials and titles end no sentence."""
    for end in _SENTENCE_END.finditer(text):
        before = text[max(end.start() - 8, 0) : end.start()]
        if (end[1] or "").islower() or (end[0] == "." and _ABBREVIATION.search(before)):
            continue
        sentences -= 1
        if not sentences:
            return text[: end.end()]
    return text
