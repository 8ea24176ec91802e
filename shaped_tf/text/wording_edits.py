"""What a user has changed in a model's wording, which holds whatever training learns later."""

from collections.abc import Collection
from typing import NamedTuple

from shaped_tf.text.wording import Wording


class Entry(NamedTuple):
    """One item of a `Wording`. `style` is "" in a field that all styles share."""

    field: str
    style: str
    words: tuple[str, ...]


class Edits(NamedTuple):
    """The entries that a user has added, and those that they have removed."""

    added: frozenset[Entry] = frozenset()
    removed: frozenset[Entry] = frozenset()

    @classmethod
    def between(cls, learned: Wording, edited: Wording) -> "Edits":
        """Finds the edits that make one wording of the other."""
        before, after = _entries(learned), _entries(edited)
        return cls(added=after - before, removed=before - after)

    def within(self, styles: Collection[str]) -> "Edits":
        """Leaves out the edits to any other style."""
        kept = {"", *styles}
        return Edits(*(frozenset(e for e in entries if e.style in kept) for entries in self))

    def applied_to(self, wording: Wording) -> Wording:
        """Makes these edits. An added abbreviation takes the place of its phrase's other one."""
        kept = _entries(wording) - self.removed
        return _wording([*sorted(kept), *sorted(self.added)], like=wording)

    def undone_in(self, wording: Wording) -> Wording:
        """Gives the wording that differs from an edited one by just these edits."""
        return Edits(added=self.removed, removed=self.added).applied_to(wording)


_NAMES_NOT_TOLD = Entry("tells_names", "", ())


def _entries(wording: Wording) -> frozenset[Entry]:
    entries = [Entry("ordinary", "", (word,)) for word in wording.ordinary]
    entries += [Entry("swaps", "", swap) for swap in wording.swaps]
    for style, words in wording.fixed.items():
        entries += [Entry("fixed", style, (word,)) for word in words]
    for style, table in wording.initials.items():
        entries += [Entry("initials", style, pair) for pair in table.items()]
    if not wording.tells_names:
        entries.append(_NAMES_NOT_TOLD)
    return frozenset(entries)


def _wording(entries: list[Entry], like: Wording) -> Wording:
    """Gathers entries. The styles of `like` stay listed even if they have none."""
    ordinary, swaps = set(), set()
    fixed: dict[str, set[str]] = {style: set() for style in like.fixed}
    initials: dict[str, dict[str, str]] = {style: {} for style in like.initials}
    for field, style, words in entries:
        if field == "ordinary":
            ordinary.add(words[0])
        elif field == "swaps":
            swaps.add((words[0], words[1]))
        elif field == "fixed":
            fixed.setdefault(style, set()).add(words[0])
        elif field == "initials":
            initials.setdefault(style, {})[words[0]] = words[1]
    return Wording(
        ordinary=sorted(ordinary),
        fixed={style: sorted(words) for style, words in fixed.items()},
        tells_names=_NAMES_NOT_TOLD not in entries,
        swaps=sorted(swaps),
        initials=initials,
    )
