"""The initials that a style writes for a phrase of its texts, as XSS for cross-site scripting."""

import collections
import re
from collections.abc import Iterable

SHORT = re.compile(r"\b[A-Z]{2,5}\b")

_LEAST_COUNT = 5
_LEAST_SHARE = 0.3
_MOST = 20  # For each style.


def long_forms(short: str, text: str) -> list[str]:
    """Finds the phrases of a text that have these initials, in any case."""
    starts = ["(?:x|ex|cross)" if letter == "X" else letter for letter in short]
    phrase = "[- ]".join(f"{start}[a-z]*" for start in starts)
    return re.findall(rf"(?ai)\b{phrase}\b", text)


def pattern(phrase: str) -> str:
    """Makes the regular expression for a whole text that holds a stored long form."""
    return rf"(?is).*\b{phrase.replace(' ', '[- ]')}\b.*"


def is_table(stored: object) -> bool:
    """Tells whether a stored value is one style's long forms and their initials."""
    return isinstance(stored, dict) and all(
        re.fullmatch("[a-z]+(?: [a-z]+)*", phrase) and isinstance(short, str)
        for phrase, short in stored.items()
    )


def learn(pairs: Iterable[tuple[str, str, str]]) -> dict[str, dict[str, str]]:
    """Gives each style's long forms and their initials, from (text, headline, style) triples."""
    by_style = collections.defaultdict(list)
    for text, headline, style in pairs:
        by_style[style].append((text, headline))
    return {style: _of_one_style(own) for style, own in by_style.items()}


def _of_one_style(pairs: list[tuple[str, str]]) -> dict[str, str]:
    shortened = collections.Counter(
        (phrase, short)
        for text, headline in pairs
        if not headline.isupper()  # There, capitals mark no abbreviation.
        for short in sorted({*SHORT.findall(headline)} - {*SHORT.findall(text)})
        for phrase in sorted({_stored(phrase) for phrase in long_forms(short, text)})
    )
    texts = [_stored(text) for text, _ in pairs]
    return {
        phrase: short.lower()
        for (phrase, short), count in shortened.most_common(_MOST)
        # Common words share their initials with many an abbreviation by chance.
        if count >= max(_LEAST_COUNT, _LEAST_SHARE * sum(phrase in text for text in texts))
    }


def _stored(text: str) -> str:
    return text.lower().replace("-", " ")
