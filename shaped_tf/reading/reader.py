"""How a model reads a raw text: what `prepare` decided and learned, and the graph that does it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.reading import markup, sentences
from shaped_tf.reading.capitals import Recaser
from shaped_tf.reading.language import Language, Recognizer
from shaped_tf.reading.ranking import FEATURES, Ranker, Ranking
from shaped_tf.text import segments
from shaped_tf.text.values import Units

FILE = "reading.json"
MAX_BYTES = 2**20
"""Of a raw text. The rest is never looked at."""
MAX_PLAIN_BYTES = 2**17
"""Of what is left without its markup: some 20,000 words."""
_VERSION = 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading:
    """What `reading.json` holds. The defaults leave a text as it is.

    Attributes:
        strip_html: Whether markup is taken out.
        strip_pages: Whether it is, if not of every text, of one that is plainly a page.
        lead_sentences: How many sentences are kept, or 0 for all.
        ranking: If there is one, the best sentences are kept.
        forms: A `Recaser`'s, if a text in capitals is recased.
        language: That of the training texts, if they were enough to tell.
    """

    strip_html: bool = False
    strip_pages: bool = False
    lead_sentences: int = 0
    ranking: Ranking | None = None
    forms: Mapping[str, str] = dataclasses.field(default_factory=dict)
    language: Language | None = None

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
                lead_sentences=int(stored["lead_sentences"]),
                ranking=stored["ranking"] and Ranking(**stored["ranking"]),
                forms=dict(stored["forms"]),
                language=stored["language"] and Language(**stored["language"]),
            )
            if reading.ranking and len(reading.ranking.weights) != FEATURES:
                raise ValueError(f"a ranking has {FEATURES} weights")
        except (KeyError, TypeError, ValueError) as error:
            raise ShapedError(f"{path} is damaged: {error!r}.") from error
        return reading

    def write(self, directory: storage.PathLike) -> None:
        """Stores it in a directory."""
        learned = {"ranking": self.ranking, "language": self.language}
        stored = vars(self) | {name: part and part._asdict() for name, part in learned.items()}
        storage.write_json(storage.join(directory, FILE), {"format_version": _VERSION, **stored})

    def summary(self) -> dict[str, Any]:
        """Says what is done, for `stats.json` and the model card."""
        return {
            "strip_html": self.strip_html,
            "lead_sentences": self.lead_sentences,
            "ranks_sentences": self.ranking is not None,
        }


class Reader:
    """The graph functions of a `Reading`. All take and give `[batch]` tensors."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._strip = markup.Stripper() if reading.strip_html or reading.strip_pages else None
        self._recase = Recaser(reading.forms) if reading.forms else None
        self._rank = Ranker(reading.ranking) if reading.ranking else None
        self._recognizer = Recognizer(reading.language) if reading.language else None

    def headline(self, raw: tf.Tensor) -> tf.Tensor:
        """Cleans headlines. They keep their case."""
        return segments.clean(self._visible(raw) if self._reading.strip_html else _start(raw))

    def blocks(self, raw: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives whole texts, clean but for `markup.BREAK`, and tells which met a limit."""
        visible = self._visible(raw)
        is_cut = tf.strings.length(raw) > MAX_BYTES
        is_cut |= tf.strings.length(visible) > MAX_PLAIN_BYTES
        visible = tf.strings.substr(visible, 0, MAX_PLAIN_BYTES)
        if self._strip:
            parts = Units.split(visible, markup.BREAK)
            parts = Units(segments.clean(parts.strings), parts.rows).matching(".+")
            texts = tf.strings.unsorted_segment_join(*parts, tf.size(raw), separator=markup.BREAK)
        else:
            texts = segments.clean(visible)
        return self._recase(texts) if self._recase else texts, is_cut

    def read(self, raw: tf.Tensor) -> dict[str, tf.Tensor]:
        """Reads raw texts.

        Returns:
            `whole`, the clean text; `passage`, what the model is given of it; `cut`, whether some
            of it had no chance to be in that; and `unfamiliar`, whether it is in another language.
        """
        blocks, is_cut = self.blocks(raw)
        whole = passage = tf.strings.regex_replace(blocks, markup.BREAK, " ")
        if self._rank:
            passage = self._rank(blocks)
        elif self._reading.lead_sentences:
            passage = sentences.first(whole, self._reading.lead_sentences)
            is_cut |= passage != whole
        unfamiliar = tf.zeros_like(is_cut)
        if self._recognizer:
            unfamiliar = self._recognizer.unfamiliar(passage)
        return {"whole": whole, "passage": passage, "cut": is_cut, "unfamiliar": unfamiliar}

    def _visible(self, raw: tf.Tensor) -> tf.Tensor:
        texts = _start(raw)
        if not self._strip:
            return texts
        if self._reading.strip_html:
            return self._strip(texts)
        pages = tf.where(tf.strings.regex_full_match(texts, markup.PAGE))
        unbroken = tf.strings.regex_replace(texts, markup.BREAK, " ")
        return tf.tensor_scatter_nd_update(unbroken, pages, self._strip(tf.gather_nd(texts, pages)))


def _start(raw: tf.Tensor) -> tf.Tensor:
    return segments.valid_utf8(tf.strings.substr(raw, 0, MAX_BYTES))
