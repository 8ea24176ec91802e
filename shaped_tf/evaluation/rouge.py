"""ROUGE for text in any script."""

import functools
import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
from nltk.stem import porter
from rouge_score import rouge_scorer, tokenizers

from shaped_tf.text.scripts import UNSPACED

NAMES = ("rouge1", "rouge2", "rougeL")
_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+", regex.V1)
_stem = functools.lru_cache(2**16)(porter.PorterStemmer().stem)


def words(text: str) -> list[str]:
    """Splits text into runs of letters and digits, or single characters in unspaced scripts."""
    return _WORD.findall(unicodedata.normalize("NFC", text))


class _Tokenizer(tokenizers.Tokenizer):
    """Equals rouge-score's stemming tokenizer on ASCII, which is all that that one keeps."""

    def __init__(self, cased: bool) -> None:
        self._cased = cased

    def tokenize(self, text: str) -> list[str]:
        return [self._token(word) for word in words(text) or text.split()]

    def _token(self, word: str) -> str:
        token = word.casefold()
        if len(token) > 3 and token.isascii():
            token = _stem(token)
        if self._cased:
            token += "".join(f" {i}" for i, letter in enumerate(word) if letter.isupper())
        return token


def rouge(
    predictions: Sequence[str],
    references: Sequence[str | Sequence[str]],
    cased: bool = False,
    recall: bool = False,
    byte_limit: int = 0,
) -> np.ndarray:
    """Gives each pair's stemmed F1 for `NAMES`, from 0 to 100. `[pairs, 3]`.

    Args:
        references: One for each prediction, or several, whose counts are pooled as in ROUGE-1.5.5.
        cased: Whether words match only if they have their capitals in the same places.
        recall: Whether to give recall in place of F1.
        byte_limit: If above 0, every text is cut to this many bytes of UTF-8, references too.
    """
    tokenizer = _Tokenizer(cased)
    scorer = rouge_scorer.RougeScorer(NAMES, tokenizer=tokenizer)

    def cut(text: str) -> str:
        return text.encode()[:byte_limit].decode(errors="ignore") if byte_limit else text

    def score(prediction: str, given: str | Sequence[str]) -> np.ndarray:
        texts = [cut(text) for text in ([given] if isinstance(given, str) else given)]
        scores = [scorer.score(text, cut(prediction)) for text in texts]
        precisions, recalls = np.array([[s[name][:2] for name in NAMES] for s in scores]).T
        # A reference counts for as many n-grams as it has.
        sizes = np.maximum([len(tokenizer.tokenize(t)) for t in texts] - np.c_[[0, 1, 0]], 0)
        found = (recalls * sizes).sum(axis=1) / np.maximum(sizes.sum(axis=1), 1)
        precision = precisions.mean(axis=1)
        return found if recall else 2 * precision * found / np.maximum(precision + found, 1e-30)

    pairs = zip(predictions, references, strict=True)
    return 100 * np.array([score(*pair) for pair in pairs]).reshape(-1, 3)
