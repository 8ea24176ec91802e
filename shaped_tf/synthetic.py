"""A synthetic corpus, for the demo and for tests. Every name and event in it is made up."""

import json
import os
import random
import re
from collections.abc import Iterator
from typing import Any

from shaped_tf.common import destination, storage

STYLES = ("tabloid", "wire", "broadsheet")

_SYLLABLES = (
    "bar",
    "del",
    "fen",
    "gor",
    "hal",
    "kin",
    "lom",
    "mar",
    "nor",
    "pel",
    "ros",
    "tam",
    "vik",
    "wen",
    "zan",
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_THINGS = ("bridge", "library", "stadium", "hospital", "museum", "school", "harbour", "airport")
# What the lead says, and then each style's word for it.
_EVENTS = (
    ("open", "unveils", "opens", "Opens"),
    ("close", "axes", "closes", "Closes"),
    ("sell", "flogs", "sells", "Sells"),
    ("rebuild", "revamps", "rebuilds", "Rebuilds"),
)
_LEADS = (
    "{mayor}, the mayor of {town}, said on {day} that the city will {verb} its {thing} "
    "for ${sum} million.",
    "The city of {town} will {verb} its {thing} for ${sum} million, mayor {mayor} said on {day}.",
    "On {day} mayor {mayor} confirmed a ${sum} million plan to {verb} the {thing} in {town}.",
)
_HEADLINES = {
    "tabloid": "SHOCK as {mayor} {verb} {thing}!",
    "wire": "{town} {verb} {thing} for ${sum} mln - mayor",
    "broadsheet": "In {town}, a Mayor {verb} the {Thing}",
}
# Most leads give their desk away, so that the classifier has something to learn.
_TAILS = {
    "tabloid": " Locals are furious.",
    "wire": " No further details were given.",
    "broadsheet": " The decision follows years of debate.",
}
ASIDES = (
    "Readers can sign up for our morning newsletter to get more local news like this every day.",
    "It was a cold and windy week along the coast, with rain expected to return before long.",
    "Several residents declined to comment when they were approached outside the market hall.",
)


def records(count: int, seed: int = 0) -> Iterator[dict[str, str]]:
    """Generates records whose headline follows from the lead and the style."""
    rng = random.Random(seed)

    def name() -> str:
        return "".join(rng.sample(_SYLLABLES, rng.randint(2, 3))).capitalize()

    for _ in range(count):
        style, thing = rng.choice(STYLES), rng.choice(_THINGS)
        verb, *styled = rng.choice(_EVENTS)
        facts = {"mayor": name(), "town": name(), "thing": thing, "sum": rng.randint(2, 99)}
        lead = rng.choice(_LEADS).format(**facts, verb=verb, day=rng.choice(_DAYS))
        verb = styled[STYLES.index(style)]
        yield {
            "source": lead + (_TAILS[style] if rng.random() < 0.7 else ""),
            "target": _HEADLINES[style].format(**facts, verb=verb, Thing=thing.title()),
            "style": style,
        }


def write(path: str | os.PathLike[str], count: int, seed: int = 0) -> None:
    """Writes `records` as JSON Lines. It replaces only a file that it wrote."""
    destination.check_file(path, _is_synthetic)
    storage.makedirs(os.path.dirname(path) or ".")
    storage.write_text(path, "".join(json.dumps(record) + "\n" for record in records(count, seed)))


def _is_synthetic(path: str | os.PathLike[str]) -> bool:
    leads = "|".join(re.sub(r"\\{\w+\\}", r"\\w+", re.escape(lead)) for lead in _LEADS)
    start = re.compile(rf'{{"source": "({leads})'.encode())
    with storage.open_file(path, "rb") as file:
        return all(map(start.match, file))


def posts(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Yields `records` as WordPress gives them, each story's point among other paragraphs."""
    rng = random.Random(seed)
    for record in records(count, seed):
        # Each has a number of its own, or `prepare` would learn them as boilerplate.
        paragraphs = [
            f"{aside[:-1]} ({rng.randrange(999)})." for aside in rng.choices(ASIDES, k=10)
        ]
        paragraphs.insert(rng.randrange(6), record["source"])
        body = "[caption]The town hall.[/caption]" + "\n".join(f"<p>{p}</p>" for p in paragraphs)
        body, title = (text.replace("$", "&#36;") for text in (body, record["target"]))
        yield {
            "title": {"rendered": title},
            "content": {"rendered": body},
            "style": record["style"],
        }
