"""The list of every record that `prepare` leaves out."""

import collections
import csv
import logging
from typing import IO

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.record import BadRecord
from shaped_tf.records.writing.text import as_text

FEW = 3
"""This many bad records are always let by, unless the share allowed is 0."""

_HOPELESS = 1000
logger = logging.getLogger(__name__)


class Dropped:
    """Writes dropped records as CSV, counts them by reason, and stops a run with too many bad.

    Attributes:
        read: The records seen, dropped or not. Whoever reads them keeps it up to date.
    """

    def __init__(self, file: IO[str], max_bad_share: float) -> None:
        self.reasons: collections.Counter[str] = collections.Counter()
        self.read = 0
        self._max_bad_share = max_bad_share
        self._bad: collections.Counter[str] = collections.Counter()
        self._first_bad = ""
        # Quoted, so that a spreadsheet that splits at semicolons starts no cell inside one.
        self._writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        self._writer.writerow(["where", "reason", "detail"])

    def add(self, where: str, reason: str, detail: str = "") -> None:
        """Lists a record that is sound, but not wanted."""
        self.reasons[reason] += 1
        self._writer.writerow(map(as_text, (where, reason, detail[:200])))

    def add_bad(self, bad: BadRecord) -> None:
        """Lists a record that is unreadable or incomplete."""
        self.add(bad.where, bad.reason, bad.detail)
        self._bad[bad.reason] += 1
        self._first_bad = self._first_bad or str(bad)
        if not self._max_bad_share or self._bad.total() == self.read == _HOPELESS:
            self.check()
        if self._bad[bad.reason] <= FEW:
            logger.warning("%s: skipped, %s.", bad.where, bad.reason)

    def check(self) -> None:
        """Raises if too many of the records so far were bad."""
        bad, share = self._bad.total(), self._max_bad_share
        if bad > max(share * self.read, FEW if share else 0):
            reasons = "; ".join(f"{reason}: {n:,}" for reason, n in self._bad.most_common())
            raise ShapedError(
                f"{bad:,} of the {self.read:,} records read are bad ({reasons}), which is more "
                f"than --max_bad_share={share} allows. The first is {self._first_bad}"
            )
