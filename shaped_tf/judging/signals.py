"""The figures that a headline's confidence is worked out from. Each is `[headlines]` float32."""

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.judging import safe_versions, unsupported
from shaped_tf.judging.alignment import Alignment
from shaped_tf.judging.unsupported import Evidence
from shaped_tf.text import english, segments, stems, values
from shaped_tf.text.english import any_of
from shaped_tf.text.values import Units

Signals = dict[str, tf.Tensor]

_LONGEST_HEADLINE = 1024  # Bytes.
_MOST_SURPRISE, _MOST_MEAN_SURPRISE = 10.0, 3.0
_MANY_WORDS, _MOST_WORDS = 20, 40
_VERBS = (*english.AUXILIARIES, *english.PAST_TENSES, *english.PARTICIPLES, "to", "say")
_PATTERNS = {
    "verb": rf"(?i).* (?:{any_of(_VERBS)}|[a-z]{{2,}}(?:[^su']s|ed|ing))\b.*",
    "colon": ".*:.*",
    "comma": ".*, .*",
    "quotation": rf"(?:.* )?{values.QUOTE}\pL.*",
    "pronoun": r"(?i)(?:.* )?(?:he|she|they|it|him|them|this|these) .*",
    "dangling": rf"(?i).*(?: {any_of(english.LINKS)}|[,;:(\[-])",
}
_OPINION = r"(?i).*\b(?:should|must)\b.*"
_SPEAKER = rf"{english.REPORTS_SPEECH}|.*:.*"
_PAIRED = r"\([^()]*\)|(?:^| )'[^ ].*?'|\pL'"
_HALF_A_PAIR = r"(?:.*[()]|(?:.* )?'\pL).*"
_WITHDRAWN = (
    r"\W*(?:REJECT(?:ED)?|WITHDRAWN|RETRACTED)\b.*"
    r"|(?i:\W*(?:rejected|withdrawn|retracted)(?: reason)? ?[:*\]].*)"
)
"""A record that has been taken back, and so has nothing to title."""
_DISPUTED = (
    r"\W*DISPUTED\b.*|(?i:\W*disputed ?[:*\]].*"
    r"|(?:[^.]|\.\S)*\b(?:is|are) not (?:vulnerable|affected|exploitable)\b.*"
    r"|.*\bnot (?:considered )?a (?:vulnerability|security (?:issue|vulnerability|flaw|bug)).*"
    r"|.*\b(?:vendor|supplier|maintainers?|third part\w+) (?:has |have )?dispute[sd]?\b.*)"
)
"""One that denies or disputes the flaw that it describes."""
_KEEPS_DOUBT = r"(?i).*\b(?:disput|not\b|no\b|unaffected|den[iy]).*"


def of_words(
    evidence: Evidence, headlines: tf.Tensor, rows: tf.Tensor
) -> tuple[Signals, tf.Tensor]:
    """Compares raw `[headlines]` with the texts at their `rows`.

    Returns:
        The signals, and what each headline's text does not support, each on a line.
    """
    headlines = segments.clean(tf.strings.substr(headlines, 0, _LONGEST_HEADLINE))
    count = tf.size(headlines)
    added = unsupported.find(evidence, headlines, rows)
    alignment = Alignment(evidence.texts, headlines, rows)
    assertions, asserted = alignment.assertions()
    words = tf.minimum(stems.bare_words(headlines).count(count), _MOST_WORDS)
    has_content = tf.gather(stems.has_content(evidence.texts), rows)
    signals = {
        **alignment.departures(),
        **alignment.coverage(),
        **assertions,
        **_of_form(evidence.texts, values.plain_quotes(headlines), rows),
        "new_facts": added.facts.count(count),
        "new_words": added.words.count(count),
        "words": words,
        "too_many_words": tf.nn.relu(words - _MANY_WORDS),
        "is_judged": tf.cast((words > 0) & has_content, tf.float32),
    }
    return signals, _lines(Units.joined(*added, asserted), count)


def _of_form(texts: tf.Tensor, headlines: tf.Tensor, rows: tf.Tensor) -> Signals:
    """Gives the signals that a pattern finds."""
    matches = tf.strings.regex_full_match
    flags = {name: matches(headlines, pattern) for name, pattern in _PATTERNS.items()}
    flags["unpaired"] = matches(tf.strings.regex_replace(headlines, _PAIRED, ""), _HALF_A_PAIR)
    is_reported = tf.gather(matches(texts, english.REPORTS_SPEECH), rows)
    is_opinion = matches(headlines, _OPINION) | flags["quotation"]
    flags["unattributed"] = is_reported & is_opinion & ~matches(headlines, _SPEAKER)
    is_withdrawn, is_disputed = (
        tf.gather(matches(texts, p), rows) for p in (_WITHDRAWN, _DISPUTED)
    )
    flags["lost_status"] = is_withdrawn | (is_disputed & ~matches(headlines, _KEEPS_DOUBT))
    flags["safe_version"] = safe_versions.misstated(texts, headlines, rows)
    return {name: tf.cast(flag, tf.float32) for name, flag in flags.items()}


def of_writer(log_probs: tf.Tensor, target: tf.Tensor, is_given: tf.Tensor) -> Signals:
    """Sums up how surprised the model is by `[headlines, length]` tokens, which end with END.

    Args:
        is_given: The tokens that were not the model's to choose.
    """
    surprise = tf.where(is_given, 0.0, tf.minimum(-log_probs, _MOST_SURPRISE))
    count = lengths(target)
    position = tf.range(tf.shape(target)[1])
    is_end = position == count[:, None] - 1
    total = tf.reduce_sum(surprise, axis=1)
    return {
        "surprise": tf.minimum(total, 4 * _MOST_SURPRISE),
        "mean_surprise": tf.minimum(total / tf.cast(count, tf.float32), _MOST_MEAN_SURPRISE),
        "first_surprise": surprise[:, 0],
        "most_surprise": tf.reduce_max(tf.where(is_end | (position == 0), 0.0, surprise), axis=1),
        "end_surprise": tf.reduce_sum(tf.where(is_end, surprise, 0.0), axis=1),
    }


def of_text(unfamiliar: tf.Tensor, other_subject: tf.Tensor, pretrained: bool) -> Signals:
    """Says whether each headline's text is unlike any that the model learned from.

    A pretrained model has read of every subject, so only another language is new to it.
    """
    return {"unlike_training": tf.cast(unfamiliar | (other_subject & (not pretrained)), tf.float32)}


def _lines(units: Units, count: tf.Tensor) -> tf.Tensor:
    """Joins each row's distinct units."""
    keys = tf.unique(tf.strings.as_string(units.rows) + " " + values.fold(units.strings))
    firsts = tf.math.unsorted_segment_min(tf.range(tf.size(keys.idx)), keys.idx, tf.size(keys.y))
    strings, rows = tf.gather(units.strings, firsts), tf.gather(units.rows, firsts)
    return tf.strings.unsorted_segment_join(strings, rows, count, separator="\n")


def as_lists(lines: tf.Tensor) -> tf.Tensor:
    """Splits `[batch, count]` strings at their lines, onto a last axis that is padded with ""."""
    parts = Units.split(tf.reshape(lines, [-1]), "\n")
    listed = stems.with_a_column(stems.by_row(parts.strings, parts.rows, tf.size(lines)))
    return tf.reshape(listed, [tf.shape(lines)[0], tf.shape(lines)[1], tf.shape(listed)[1]])
