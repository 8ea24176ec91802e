"""Cutting text into sentences, in the graph, by its punctuation and a list of abbreviations."""

import tensorflow as tf

from shaped_tf.text.english import any_of
from shaped_tf.text.values import Units

_LISTED = (
    # Titles, places, firms and dates.
    "Mr Mrs Ms Dr Prof Jr Sr Gen Gov Sen Sens Rep Reps Rev Lt Col Sgt Cpl Capt Cmdr Maj Adm Det "
    "Insp Supt Cllr Hon Pres Atty St Mt Ft Ave Blvd Rd Hwy Calif Fla Ariz Colo Conn Mich Minn Okla "
    "Tenn Wis Inc Corp Co Ltd Bros Dept Univ Assn Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec "
    "Mon Tue Tues Wed Thu Thurs Fri No Nos Fig Vol Approx approx est vs cf ca pp incl dept "
    # Those of other languages that often stand before a name or a number.
    "dr prof ul al im tzw np tys mln mld proc godz gen ks św ws ds płk woj nr "
    "Nr bzw ggf Hr Fr Mme Sra Dña"
)
ABBREVIATION = any_of([r"\pL", *_LISTED.split()])
"""A word whose full stop ends no sentence. An initial is one."""
END = r"""[.!?]+["'\x{2019}\x{201d}\x{bb})\]]*"""

_KEPT_STOP, _MARK = "\x01", "\x02"  # Clean text has no control characters.
_STARTERS = "(?:The|He|She|It|They|We|But|This|That|These|There|However)"
_START = r"""["'\x{2018}\x{201c}\x{201e}\x{ab}(\[\x{bf}\x{a1}]*[\p{Lu}\p{Lo}\pN\p{Sc}]"""
_STEPS = (
    # Twice, because the stop of one initial is what stands before the next.
    *[(rf"((?:^|[^\pL\pN\pM'\x{{2019}}]){ABBREVIATION})\.", rf"\1{_KEPT_STOP}")] * 2,
    (rf"{_KEPT_STOP}( {_STARTERS} \p{{Ll}})", r".\1"),
    (rf"({END}) ({_START})", rf"\1{_MARK} \2"),
    (r"[\x{3002}\x{ff01}\x{ff1f}\x{964}\x{61f}]+[\x{201d}\x{300d}\x{300f}]*", rf"\0{_MARK}"),
    (_KEPT_STOP, "."),
)


def split(texts: tf.Tensor) -> Units:
    """Lists the sentences of clean `[batch]` texts. Each keeps the space before it, if any."""
    for pattern, replacement in _STEPS:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return Units.split(texts, _MARK)


def places(rows: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    """Numbers things from 0 within their rows, which are in order."""
    index = tf.range(tf.size(rows))
    return index - tf.gather(tf.math.unsorted_segment_min(index, rows, batch), rows)


def first(texts: tf.Tensor, count: int | tf.Tensor) -> tf.Tensor:
    """Keeps the first sentences of clean `[batch]` texts."""
    found = split(texts)
    kept = found.where(places(found.rows, tf.size(texts)) < count)
    return tf.strings.unsorted_segment_join(kept.strings, kept.rows, tf.size(texts))
