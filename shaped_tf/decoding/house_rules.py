"""What a house asks of every headline in a style, and the file in which it says so."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, option, phrases, reject_unknown
from shaped_tf.decoding.config import check_phrases
from shaped_tf.records.record import name_key
from shaped_tf.text import english

AS_LEARNED = "learned"
EVERY_STYLE = "*"
HELP = "A JSON file of house rules for each style. They take the place of any that the model has."


@dataclasses.dataclass(frozen=True, kw_only=True)
class StyleRules(Options):
    """The rules of one style. A request can add to them, but cannot lift them."""

    case: str = option(AS_LEARNED, "The capitals.", choices=(AS_LEARNED, "sentence", "title"))
    max_chars: int = option(0, "The most characters. 0: no limit.", least=0, most=2**30)
    prefix: str = option("", "The first words.")
    include: Sequence[str] = option((), "Phrases that every headline has.")
    exclude: Sequence[str] = option((), "Phrases that no headline has.")
    inflections: bool = option(False, "Whether their English inflections are banned too.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("include", "exclude"):
            object.__setattr__(self, name, phrases(getattr(self, name)))
        check_phrases(self.include, self.banned)
        asked = " ".join([self.prefix, *self.include]).strip()
        if 0 < self.max_chars < len(asked):
            raise ShapedError(f"{asked!r} does not fit in max_chars {self.max_chars}.")
        if clash := [p for p in self.banned if f" {p.lower()} " in f" {asked.lower()} "]:
            raise ShapedError(f"{clash[0]!r} is both asked for and banned.")

    @functools.cached_property
    def banned(self) -> list[str]:
        """The banned phrases, and each with one of its words inflected if that is asked for."""
        found = list(self.exclude)
        for words in (phrase.split() for phrase in self.exclude if self.inflections):
            for place, word in enumerate(words):
                forms = english.inflections(word.lower())
                found += [" ".join([*words[:place], form, *words[place + 1 :]]) for form in forms]
        return list(dict.fromkeys(found))

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "include": [*self.include], "exclude": [*self.exclude]}


HouseRules = Mapping[str, StyleRules]
"""The rules of each style that has its own. Those of `EVERY_STYLE` are for the others."""
_NO_RULES = StyleRules()


def of_style(rules: HouseRules | None, style: str) -> StyleRules:
    """Gives the rules that hold for a style."""
    return (rules or {}).get(style) or (rules or {}).get(EVERY_STYLE, _NO_RULES)


def read(path: storage.PathLike, styles: Sequence[str]) -> HouseRules:
    """Reads a file for a model's styles. A style's lists add to those of `EVERY_STYLE`."""
    spellings = {name_key(style): style for style in (*styles, EVERY_STYLE)}
    stored = {name_key(name): (name, own) for name, own in storage.read_json(path).items()}
    rules: dict[str, StyleRules] = {}
    for key in sorted(stored, key=lambda key: key != EVERY_STYLE):
        name, own = stored[key]
        if key not in spellings:
            known = ", ".join(styles)
            raise ShapedError(f'{path}: there is no style {name!r}, only {known}, and "*" for all.')
        try:
            rules[spellings[key]] = _added_to(of_style(rules, EVERY_STYLE), own)
        except ShapedError as error:
            raise ShapedError(f"{path}, style {name!r}: {error}") from error
    return rules


def _added_to(shared: StyleRules, own: Any) -> StyleRules:
    if not isinstance(own, dict):
        raise ShapedError('Its rules must look like {"max_chars": 60, "exclude": ["slam"]}.')
    reject_unknown(own, StyleRules)
    StyleRules.check(own)
    lists = {
        name: (*getattr(shared, name), *phrases(own.get(name) or ()))
        for name in ("include", "exclude")
    }
    return shared.replace(**own | lists)
