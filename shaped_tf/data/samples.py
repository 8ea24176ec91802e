"""Seeded test samples, drawn from a stream."""

import json
import random
import re
from collections.abc import Iterable

from shaped_tf.records.record import Record


class Sample:
    """A uniform sample of at most `size` of the records that it is offered."""

    def __init__(self, size: int, seed: int) -> None:
        self.records: list[Record] = []
        self.offered = 0
        self._size, self._rng = size, random.Random(seed)

    def offer(self, record: Record) -> Record | None:
        """Takes a record, and returns the one that is now out of the sample, if any."""
        record = record.as_pair(record.style)
        self.offered += 1
        if len(self.records) < self._size:
            self.records.append(record)
            return None
        if (place := self._rng.randrange(self.offered)) < self._size:
            record, self.records[place] = self.records[place], record
        return record


def to_jsonl(records: Iterable[Record]) -> bytes:
    """Writes records as JSON Lines."""
    rows = ({"source": r.text, "target": r.target, "style": r.style} for r in records)
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def file_name(held_out_style: str = "") -> str:
    """Names a held-out style's sample, given its key, or that of the styles that are trained on."""
    safe = re.sub(r"[^\w.-]", lambda match: f"%{ord(match[0]):02x}", held_out_style)
    return f"test_{safe}.jsonl" if safe else "test.jsonl"
