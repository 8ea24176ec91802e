"""How a model reads a raw text: what `prepare` decided and learned, and the graph that does it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.text import segments
from shaped_tf.text.reading import (
    boilerplate,
    datelines,
    entities,
    footers,
    markdown,
    markup,
    sentences,
)
from shaped_tf.text.reading.capitals import Recaser
from shaped_tf.text.reading.language import Language, Recognizer
from shaped_tf.text.reading.ranking import FEATURES, Ranker, Ranking
from shaped_tf.text.reading.subject import Detector, Subject, covers
from shaped_tf.text.values import Units

FILE = "reading.json"
MAX_BYTES = 2**20
"""Of a raw text without its inline images. The rest is never looked at."""
MAX_PLAIN_BYTES = 2**17
"""Of what is left without its markup: some 20,000 words."""
_VERSION = 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading:
    """What `reading.json` holds. The defaults leave a text as it is.

    Attributes:
        strip_html: Whether markup is taken out.
        strip_pages: Whether it is, if not of every text, of one that is plainly a page.
        unwrap: Whether datelines, bylines and footers are taken off. With either of the above, so
            are Markdown, entities and tags that have no page round them.
        boilerplate: The corpus's own phrases that are taken out too.
        lead_sentences: How many sentences are kept, or 0 for all.
        ranking: If there is one, the best sentences are kept.
        forms: A `Recaser`'s, if a text in capitals is recased.
        language: That of the training texts, if they were enough to tell.
        subject: Theirs, likewise.
        style_field: The column that `prepare` was told holds the style.
    """

    strip_html: bool = False
    strip_pages: bool = False
    unwrap: bool = False
    boilerplate: tuple[str, ...] = ()
    lead_sentences: int = 0
    ranking: Ranking | None = None
    forms: Mapping[str, str] = dataclasses.field(default_factory=dict)
    language: Language | None = None
    subject: Subject | None = None
    style_field: str = ""

    @classmethod
    def read(cls, directory: storage.PathLike) -> "Reading":
        """Reads a data directory's or a model directory's."""
        path = storage.join(directory, FILE)
        stored = storage.read_json(path)
        storage.check_version(stored, _VERSION, path)
        try:
            reading = cls(
                strip_html=bool(stored["strip_html"]),
                strip_pages=bool(stored["strip_pages"]),
                unwrap=bool(stored.get("unwrap")),
                boilerplate=tuple(map(str, stored.get("boilerplate", ()))),
                style_field=str(stored.get("style_field", "")),
                lead_sentences=int(stored["lead_sentences"]),
                ranking=stored["ranking"] and Ranking(**stored["ranking"]),
                forms=dict(stored["forms"]),
                language=stored["language"] and Language(**stored["language"]),
                subject=Subject(**stored["subject"]) if stored.get("subject") else None,
            )
            if reading.ranking and len(reading.ranking.weights) != FEATURES:
                raise ValueError(f"a ranking has {FEATURES} weights")
        except (KeyError, TypeError, ValueError) as error:
            raise ShapedError(f"{path} is damaged: {error!r}.") from error
        return reading

    def write(self, directory: storage.PathLike) -> None:
        """Stores it in a directory."""
        learned = {"ranking": self.ranking, "language": self.language, "subject": self.subject}
        stored = vars(self) | {name: part and part._asdict() for name, part in learned.items()}
        storage.write_json(storage.join(directory, FILE), {"format_version": _VERSION, **stored})

    def summary(self) -> dict[str, Any]:
        """Says what is done, for `stats.json` and the model card."""
        return {
            "strip_html": self.strip_html,
            "lead_sentences": self.lead_sentences,
            "ranks_sentences": self.ranking is not None,
        } | ({"style_field": self.style_field} if self.style_field else {})

    def having_learned(self, texts: Sequence[str]) -> "Reading":
        """Gives the same for a model that has learned from more texts, on whatever subject."""
        if self.subject and not covers(self.subject, texts):
            return dataclasses.replace(self, subject=None)
        return self

    def keeping_wrapping(self) -> "Reading":
        """Gives the same for the paper's model, which reads its texts from their first word."""
        return dataclasses.replace(self, unwrap=False, boilerplate=())


class Lines(NamedTuple):
    """What a reader would see of some texts. All are `[batch]`.

    Attributes:
        texts: Clean but for a `markup.BREAK` between lines.
        are_blocks: Whether the lines are a page's blocks, which no sentence runs across.
        is_cut: Whether the text met a limit.
    """

    texts: tf.Tensor
    are_blocks: tf.Tensor
    is_cut: tf.Tensor


class Reader:
    """The graph functions of a `Reading`. All take and give `[batch]` tensors."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._decode = entities.Decoder() if reading.strip_html or reading.strip_pages else None
        self._remove = boilerplate.Remover(reading.boilerplate) if reading.boilerplate else None
        self._recase = Recaser(reading.forms) if reading.forms else None
        self._rank = Ranker(reading.ranking) if reading.ranking else None
        self._detector = Detector(reading.subject) if reading.subject else None
        self._recognizer = Recognizer(reading.language) if reading.language else None

    def headline(self, raw: tf.Tensor) -> tf.Tensor:
        """Cleans headlines. They keep their case."""
        texts = markup.strip(_start(raw)) if self._reading.strip_html else _start(raw)
        if self._decode and (self._reading.strip_html or self._reading.unwrap):
            texts = self._decode(texts)
        return segments.clean(texts)

    def read(self, raw: tf.Tensor) -> dict[str, tf.Tensor]:
        """Reads raw texts.

        Returns:
            `whole`, the clean text; `passage`, what the model is given of it; `cut`, whether some
            of it had no chance to be in that; `over_limit`, whether some is not even in `whole`;
            `unfamiliar`, whether it is in another language; and `other_subject`, likewise.
        """
        return self.read_lines(self.lines(raw))

    def read_lines(self, lines: Lines) -> dict[str, tf.Tensor]:
        """Does what is left of `read` after `lines`."""
        blocks, is_cut = self.blocks(lines), lines.is_cut
        whole = passage = _unbroken(blocks)
        if self._rank:
            passage = self._rank(blocks)
        elif self._reading.lead_sentences:
            passage = sentences.first(whole, self._reading.lead_sentences)
            is_cut |= passage != whole
        no = tf.zeros_like(is_cut)
        return {
            "whole": whole,
            "passage": passage,
            "cut": is_cut,
            "over_limit": lines.is_cut,
            "unfamiliar": self._recognizer.unfamiliar(passage) if self._recognizer else no,
            "other_subject": self._detector.is_other(passage) if self._detector else no,
        }

    def lines(self, raw: tf.Tensor) -> Lines:
        """Takes the markup out of raw texts."""
        if self._reading.unwrap:
            raw = _where(tf.strings.length(raw) > MAX_BYTES, markup.without_inline_images, raw)
        visible, are_blocks = self._visible(tf.strings.regex_replace(_start(raw), r"\r\n?", "\n"))
        is_cut = tf.strings.length(raw) > MAX_BYTES
        is_cut |= tf.strings.length(visible) > MAX_PLAIN_BYTES
        parts = Units.split(tf.strings.substr(visible, 0, MAX_PLAIN_BYTES), markup.BREAK)
        parts = Units(segments.clean(parts.strings), parts.rows).matching(".+")
        texts = tf.strings.unsorted_segment_join(*parts, tf.size(raw), separator=markup.BREAK)
        return Lines(texts, are_blocks, is_cut)

    def story(self, lines: Lines) -> tf.Tensor:
        """Gives the lines without what is wrapped round their story."""
        if not self._reading.unwrap:
            return lines.texts
        texts = footers.remove(datelines.remove(lines.texts))
        if not self._remove:
            return texts
        shorter = self._remove(texts)  # That may uncover a dateline or a footer.
        return _where(
            shorter != texts, lambda some: footers.remove(datelines.remove(some)), shorter
        )

    def blocks(self, lines: Lines) -> tf.Tensor:
        """Gives whole stories, clean but for a `markup.BREAK` between a page's blocks."""
        texts = self.story(lines)
        texts = tf.where(lines.are_blocks, texts, _unbroken(texts))
        return self._recase(texts) if self._recase else texts

    def _visible(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives texts without their markup, and tells which were pages."""
        matches, everywhere = tf.strings.regex_full_match, self._reading.strip_html
        decode = self._decode
        if not decode:
            return texts, tf.zeros_like(texts, tf.bool)
        if not self._reading.unwrap:
            is_page = matches(texts, markup.PAGE) | everywhere
            return _where(is_page, lambda pages: decode(markup.strip(pages)), texts), is_page
        texts = markup.unescaped(texts)
        may_be_markdown = matches(texts, markdown.SIGN) & ~matches(texts, markup.PAGE)
        texts = _where(may_be_markdown, markdown.strip, texts)
        is_page = matches(texts, markup.MAY_HAVE_MARKUP if everywhere else markup.HAS_MARKUP)
        texts = _where(is_page, lambda pages: markup.strip(markup.with_paragraphs(pages)), texts)
        return decode(texts), is_page


def _where(
    wanted: tf.Tensor, change: Callable[[tf.Tensor], tf.Tensor], texts: tf.Tensor
) -> tf.Tensor:
    """Changes some of `[batch]` texts, and spends no time on the others."""
    places = tf.where(wanted)
    return tf.tensor_scatter_nd_update(texts, places, change(tf.gather_nd(texts, places)))


def _start(raw: tf.Tensor) -> tf.Tensor:
    return segments.valid_utf8(tf.strings.substr(raw, 0, MAX_BYTES))


def _unbroken(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(texts, markup.BREAK, " ")
