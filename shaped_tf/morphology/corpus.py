"""A word list, its reference splits, and scoring against them."""

import collections
import dataclasses
import logging
import re
from collections.abc import Mapping
from typing import Any

from shaped_tf.common.errors import ShapedError
from shaped_tf.morphology.config import SegmentOptions
from shaped_tf.records import word_lists
from shaped_tf.records.files import Files

MAX_LETTERS = 100
ENDINGS = {
    "VB": (),
    "VBP": (),
    "VBG": ("ing",),
    "VBD": ("ed",),
    "VBN": ("ed", "en", "n"),
    "VBZ": ("es", "s"),
}
"""The suffixes that each Penn verb tag may have, in the order that they are tried."""

Suffixes = Mapping[str, str]
"""Each word's suffix, which is empty if it is not split."""

logger = logging.getLogger(__name__)


def reference_suffix(form: str, lemma: str, tag: str) -> str:
    """Gives the tag's first ending that leaves the lemma as the stem, but for changes of spelling.

    The stem must start with the lemma, less a final e, ie or y: bak-ed, dy-ing, tri-es, stopp-ed.
    A lemma plus s is split there: bake-s. Irregular forms, and the lemma itself, stay whole.
    """
    word, lemma = form.lower(), lemma.lower()
    if tag == "VBZ" and word == lemma + "s":
        return form[-1:]
    root = re.sub("(?<=.)(ie|e|y)$", "", lemma)
    for ending in ENDINGS[tag]:
        if word != lemma and word.endswith(ending) and word[: -len(ending)].startswith(root):
            return form[-len(ending) :]
    return ""


@dataclasses.dataclass(frozen=True)
class Corpus:
    """The words to split, in sorted order.

    Attributes:
        references: For each word that has a lemma and a verb tag, its tokens by suffix.
    """

    counts: dict[str, int]
    references: dict[str, collections.Counter[str]]

    @classmethod
    def read(cls, paths: Files, options: SegmentOptions) -> "Corpus":
        """Reads a list, and adds up the rows of each word."""
        counts: collections.Counter[str] = collections.Counter()
        references: dict[str, collections.Counter[str]] = {}
        unscored = []
        reading = options.word_field, options.encoding, options.sheet
        for where, word, tokens, lemma, tag in word_lists.read_words(paths, *reading):
            if len(word) > MAX_LETTERS:
                raise ShapedError(f"{where}: the word has more than {MAX_LETTERS} letters.")
            counts[word] += tokens
            if lemma and tag.upper() in ENDINGS:
                suffix = reference_suffix(word, lemma, tag.upper())
                references.setdefault(word, collections.Counter())[suffix] += tokens
            elif lemma or tag:
                unscored.append(where)
        if unscored:
            logger.warning(
                "Rows that lack a lemma or a Penn verb tag are not scored: %d, first at %s.",
                *(len(unscored), unscored[0]),
            )
        return cls(dict(sorted(counts.items())), references)

    def reference(self) -> dict[str, str]:
        """Gives each scored word the suffix of most of its tokens, the shorter on a tie."""
        return {
            word: min((-n, len(suffix), suffix) for suffix, n in tokens.items())[2]
            for word, tokens in self.references.items()
        }

    def score(self, suffixes: Suffixes) -> dict[str, Any]:
        """Gives both accuracies, or None without references, and the suffixes, commonest first."""
        types = [suffixes[word] == suffix for word, suffix in self.reference().items()]
        right = sum(tokens[suffixes[word]] for word, tokens in self.references.items())
        scored = sum(tokens.total() for tokens in self.references.values())
        found: dict[str, dict[str, int]] = {}
        for word, suffix in suffixes.items():
            tally = found.setdefault(suffix, {"types": 0, "tokens": 0})
            tally["types"] += 1
            tally["tokens"] += self.counts[word]
        return {
            "type_accuracy": sum(types) / len(types) if types else None,
            "token_accuracy": right / scored if types else None,
            "suffixes": dict(sorted(found.items(), key=lambda s: (-s[1]["types"], s[0]))),
        }
