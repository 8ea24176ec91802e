"""Deciding, record by record, what is for training, validation or testing, and what is dropped."""

import collections
import dataclasses
import functools
import unicodedata
from collections.abc import Iterator

from shaped_tf.common.errors import ShapedError
from shaped_tf.data import rush, samples
from shaped_tf.data.config import PrepareOptions, listed
from shaped_tf.data.dropped import Dropped
from shaped_tf.records.formats import gigaword
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import ROLES, BadRecord, Record, name_key, tidy

MAX_STYLES = 256
MAX_STYLE_CHARACTERS = 200


def _holds_no_pair(record: Record) -> bool:
    """Tells a blank line, or a row such as a shop gives each further size of a product."""
    return not (record.source or record.target or isinstance(record.fields, gigaword.Document))


class Screen:
    """Reads records, and keeps what it learns on the way.

    Attributes:
        styles: The styles passed on so far, each in the first spelling that it was seen in.
        tests: The test samples, by file name.
    """

    def __init__(self, options: PrepareOptions, dropped: Dropped) -> None:
        self.styles: list[str] = []
        self.tests: dict[str, samples.Sample] = collections.defaultdict(
            lambda: samples.Sample(options.test_pairs, options.seed)
        )
        self._options, self._dropped = options, dropped
        self._index: dict[str, int] = {}
        self._key = functools.lru_cache(1024)(name_key)
        self._months = options.months()
        self._chosen, self._held_out = listed(options.styles), listed(options.held_out_styles)

    def read(self, paths: list[str], split: str) -> Iterator[tuple[Record, int, str]]:
        """Yields each usable record with its index in `styles`, and "train" or "valid"."""
        default = tidy(self._options.default_style)
        required = ROLES[:2] if default else ROLES
        fields = self._options
        if not fields.rewrites:  # The model's own reading comes later.
            fields = fields.replace(strip_html=False, lead_sentences=0)
        for record in read_records(paths, fields, required, on_bad=self._unreadable):
            if _holds_no_pair(record):
                continue
            self._dropped.read += 1
            if default and not record.style:
                record = dataclasses.replace(record, style=default)
            if self._is_complete(record) and (routed := self._route(record, split)):
                yield routed[0], self._style_index(record), routed[1]

    def unseen_styles(self) -> list[str]:
        """Lists the styles that the options name, but that gave no pair."""
        held_out = {key for key in self._held_out if samples.file_name(key) not in self.tests}
        return sorted(held_out | (self._chosen - self._index.keys()))

    def lookalikes(self) -> list[list[str]]:
        """Groups the styles whose names differ only in punctuation, spaces or letter width."""
        groups = collections.defaultdict(list)
        for style in self.styles:
            plain = unicodedata.normalize("NFKC", style).casefold()
            kept = "".join(c for c in plain if unicodedata.category(c)[0] not in "PZC")
            groups[kept].append(repr(style))
        return [names for names in groups.values() if len(names) > 1]

    def _unreadable(self, bad: BadRecord) -> None:
        self._dropped.read += 1
        self._dropped.add_bad(bad)

    def _is_complete(self, record: Record) -> bool:
        if record.source and record.target and record.style:
            return True
        if isinstance(record.fields, gigaword.Document):  # Many are lists or advisories.
            self._drop(record, "document with no headline or no paragraph")
        else:
            role = next(role for role in ROLES if not getattr(record, role))
            self._dropped.add_bad(BadRecord(record.where, f"empty {role}"))
        return False

    def _drop(self, record: Record, reason: str) -> None:
        self._dropped.add(record.where, reason, record.target)

    def _route(self, record: Record, split: str) -> tuple[Record, str] | None:
        key, reason = self._key(record.style), ""
        split = self._split_of_month(record, key) or split
        held_out = key in self._held_out
        if held_out and not self._options.test_months:
            split = "test"
        if self._chosen and key not in self._chosen and not held_out:
            reason = "style not chosen"
        elif split == "unused":
            reason = "unused month"
        elif held_out and split != "test":
            reason = "held-out style"
        elif self._options.rush:
            record, fault = rush.preprocess(record)
            reason = "" if split == "test" else fault
            if not (reason or record.target):
                reason = "title of nothing but punctuation"
        if reason:
            self._drop(record, reason)
        elif split != "test":
            return record, split
        elif left_out := self.tests[samples.file_name(key if held_out else "")].offer(record):
            self._drop(left_out, "not drawn for a test sample")
        return None

    def _split_of_month(self, record: Record, key: str) -> str | None:
        if not self._months:
            return None
        if not (isinstance(record.fields, gigaword.Document) and (month := record.fields.month)):
            raise ShapedError(
                f"{record.where}: a split by month needs Gigaword's documents, "
                "whose ids look like AFP_ENG_20060131.0001."
            )
        return self._months.get(f"{key}_{month}") or self._months.get(month)

    def _style_index(self, record: Record) -> int:
        key = self._key(record.style)
        if key not in self._index:
            if len(self.styles) == MAX_STYLES:
                raise ShapedError(
                    f"{record.where}: more than {MAX_STYLES} styles. Name the right column with "
                    "--style_field, or the styles to keep with --styles."
                )
            if len(record.style) > MAX_STYLE_CHARACTERS:
                raise ShapedError(
                    f"{record.where}: a style's name is over {MAX_STYLE_CHARACTERS} characters. "
                    "Name the right column with --style_field."
                )
            self._index[key] = len(self.styles)
            self.styles.append(record.style)
        return self._index[key]
