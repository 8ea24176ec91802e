"""Finding the names and numbers in a headline that its lead does not support."""

from collections.abc import Iterable

import regex

from shaped_tf.evaluation.rouge import words
from shaped_tf.text import case_counts

_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")


class Names:
    """Tells names from ordinary words, even in a Title Case headline.

    A capitalised word is a name unless the leads, which are running text, write it in lower case
    at least as often as not away from the start of a sentence. The lowercase words of `headlines`
    count too. So a rare ordinary word that is only ever seen capitalised passes for a name.
    """

    def __init__(self, leads: Iterable[str], headlines: Iterable[str]) -> None:
        self._lower, self._capital = case_counts.count(leads, words)
        self._lower.update(word for h in headlines for word in words(h) if word.islower())

    def unsupported(self, headline: str, lead: str) -> list[str]:
        """Lists the names and numbers of `headline` that are not in `lead`."""
        supported = {word.lower() for word in words(lead)}
        names = [w for w in words(headline) if self._is_name(w) and w.lower() not in supported]
        known = {number.replace(",", "") for number in _NUMBER.findall(lead)}
        return names + [n for n in _NUMBER.findall(headline) if n.replace(",", "") not in known]

    def _is_name(self, word: str) -> bool:
        key = word.lower()
        if word == key or len(word) < 2 or word[0].isdigit():
            return False
        return self._lower[key] < max(self._capital[key], 1)
