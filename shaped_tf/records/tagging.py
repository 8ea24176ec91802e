"""Hiding what a pair is about, to tell style from content (section 5.1.3 of the paper).

Entities and nouns become tags such as `LOC0` and `NON2`, the same in the lead and its headline.
Tags are numbered in the lead's order, so a number gives away nothing of the headline.
"""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from shaped_tf.common import extras
from shaped_tf.common.errors import ShapedError
from shaped_tf.records.record import Record

_KINDS = {
    "PER": ("PER", "PERSON"),
    "LOC": ("LOC", "GPE", "FAC"),
    "ORG": ("ORG", "NORP"),
    "ENT": ("MISC", "PRODUCT", "EVENT", "WORK_OF_ART", "LAW", "LANGUAGE"),
}
"""The tag of each of spaCy's entity labels. Dates and amounts are not entities here."""
_KIND_OF = {label: kind for kind, labels in _KINDS.items() for label in labels}
_NOUN_KINDS = {"NOUN": "NON", "PROPN": "ENT"}

Words = tuple[str, ...]


class _Span(NamedTuple):
    start: int
    end: int
    kind: str


def load_tagger(name: str) -> Any:
    """Opens a spaCy pipeline that is installed, or its folder."""
    with extras.needed("tagging", "Entity tagging"):
        import spacy
    try:
        tagger = spacy.load(name, exclude=["parser", "lemmatizer", "senter"])
    except (OSError, ValueError) as error:
        raise ShapedError(
            f"Cannot open the spaCy pipeline {name!r}. Give its folder, or install it with: "
            f"python -m spacy download {name}"
        ) from error
    return tagger


def tagged(records: Iterable[Record], tagger: Any) -> Iterator[Record]:
    """Replaces the entities and nouns of each record's source and target."""
    records, ahead = itertools.tee(records)
    texts = (text[: tagger.max_length] for r in ahead for text in (r.source, r.target))
    docs = iter(tagger.pipe(texts, batch_size=128))
    for record, lead, headline in zip(records, docs, docs, strict=True):
        tags = _Tags()
        yield record.rewritten(tags.apply(lead), tags.apply(headline))


class _Tags:
    """The tags of one pair."""

    def __init__(self) -> None:
        self._known: dict[Words, str] = {}
        self._counts: collections.Counter[str] = collections.Counter()

    def apply(self, doc: Any) -> str:
        """Rewrites a text. What has been tagged before keeps its tag, whatever the tagger says."""
        words = tuple(token.lower_ for token in doc)
        spans = {span.start: span for span in _spans(doc)}
        parts: list[str] = []
        place = 0
        while place < len(words):
            end = next(
                (e for e in range(len(words), place, -1) if words[place:e] in self._known), 0
            )
            span = spans.get(place)
            # Taggers misread headlines, and take "Peru Floods" for one name.
            if span and span.end > end and not self._splits(words[place : span.end]):
                end = span.end
                self._add(words[place:end], span.kind)
            elif not end and (kind := _noun_kind(doc[place])):
                end = place + 1
                self._add(words[place:end], kind)
            text = self._known[words[place:end]] if end else doc[place].text
            place = end or place + 1
            if end and parts and parts[-1][-1].isalnum():  # A tag must be a word of its own.
                text = f" {text}"
            parts.append(text + doc[place - 1].whitespace_)
        return "".join(parts)

    def _splits(self, words: Words) -> bool:
        return len(words) > 1 and any((word,) in self._known for word in words)

    def _add(self, words: Words, kind: str) -> None:
        tag = self._known[words] = f"{kind}{self._counts[kind]}"
        self._counts[kind] += 1
        if kind == "PER":  # A headline gives only the surname.
            self._known.setdefault(words[-1:], tag)


def _spans(doc: Any) -> Iterator[_Span]:
    for entity in doc.ents:
        if kind := _KIND_OF.get(entity.label_):
            start = entity.start + (len(entity) > 1 and entity[0].pos_ == "DET")
            end = entity.end - (entity.end - start > 1 and entity[-1].pos_ == "PART")
            yield _Span(start, end, kind)


def _noun_kind(token: Any) -> str:
    is_word = any(character.isalnum() for character in token.text)
    if not is_word or (token.ent_type_ and token.ent_type_ not in _KIND_OF):
        return ""
    return _NOUN_KINDS.get(token.pos_, "")
