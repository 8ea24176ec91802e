"""Taking off what stands before a story, in the graph: notices, a byline, subheads and a dateline.

Texts are clean but for their line ends. Only Latin letters are known, which keeps patterns small.
"""

import tensorflow as tf

from shaped_tf.text import english
from shaped_tf.text.english import any_of

_HEAD = 1000  # Characters. The story starts within these.
_STORY = "\x01"  # Marks where. Clean text has no control characters.

_UPPER, _LOWER = "[A-ZÀ-ÖØ-ÞČİŁŚŠŻŽ]", "[a-zß-öø-ž]"
_INSIDE = r"[A-Za-zÀ-ÖØ-öø-ž.'\x{2019}-]"
_WORD = f"{_UPPER}{_INSIDE}*"
_LONG_DASH = r" ?(?:[\x{2014}\x{2015}]|--+) ?"
_DASH = rf"(?:{_LONG_DASH}| ?\x{{2013}} ?| - ?|- )"

_MONTH = rf"(?i:{any_of([*english.MONTHS, *(name[:3] for name in english.MONTHS), 'sept'])})\.?"
_WEEKDAY = r"(?i:(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAY_OF_MONTH = rf"(?:{_WEEKDAY},?\s)?(?:{_MONTH}\s{_DAY}|{_DAY}\s{_MONTH})"
_FULL_DATE = rf"(?:{_DAY_OF_MONTH},?\s\d{{4}}|\d\d?[./]\d\d?[./]\d\d(?:\d\d)?|\d{{4}}-\d\d-\d\d)"
_DATE = f"(?:{_FULL_DATE}|{_DAY_OF_MONTH})"
_TIME = r"\d\d?[:.]\d\d(?: ?(?i:[ap]m|[ap]\.m\.))?(?: (?:[A-Z]{1,3}T|UTC))?"
_STAMP = rf"(?:{_TIME},? )?{_DATE}(?:,? (?:at )?{_TIME})?"

_PHONE = r"\+?\(?\d[\d ().-]{7,}\d"
_REACH = rf"(?:{_PHONE}|[\w.+-]+@[\w.-]+\w)"
_NAME = rf"{_UPPER}{_INSIDE}*(?: (?:{_WORD}|and|van|von|de)){{0,5}} {_WORD}[A-Za-zÀ-ž]"
_ROLE = r"(?i:correspondent|reporter|editor|writer|staff|contributor|columnist|press|news)s?"
_BYLINE = rf"B[Yy]:? {_NAME}(?:(?:,| \|)(?: [\w&-]+){{0,4}} {_ROLE})?"
_PUBLISHED = r"(?i:(?:first |last )?(?:published|updated|posted)(?: on)?)"
_END = rf"(?:\n| ?\| ?|{_DASH})"
_NOTICE = any_of(
    [
        r"\**(?i:for immediate\srelease)[*:.,]*\s?",
        rf"(?i:(?:press|news|media) (?:release|advisory))(?::\s|{_END})",
        r"(?i:embargoed\b)[^\n]*\n",
        rf"(?i:(?:media |press )?contacts?):[^.]*?{_REACH}(?:[ ,;|/]+{_REACH})*\)?\s",
        r"(?i:(?:media |press )?contacts?):[^\n]*\n",
        rf"(?:\w+: )?{_REACH}\n",
        rf"{_BYLINE}(?:,? (?:\| )?{_PUBLISHED}:? {_STAMP}\.?\s?|, {_STAMP}\.?\s?|\.\s|{_END})",
        rf"{_PUBLISHED}(?:: {_STAMP}\.?\s?| {_STAMP}{_END})",
        rf"{_STAMP}\n|{_FULL_DATE}{_END}|\({_FULL_DATE}\)\s?",
    ]
)
_NOTICES = rf"^(?:{_NOTICE}{_END}?)+"

_CAPITALS = rf"{_UPPER}(?:{_UPPER}|[.'\x{{2019}}-])*"
_CITY = rf"(?:{_CAPITALS}[ /]){{1,3}}{_CAPITALS}{_UPPER}|{_UPPER}{{4}}{_CAPITALS}"
"""In capitals, and too long to be most acronyms."""
_PLACE = rf"{_WORD}(?:(?:[ /]| and | de | am | upon ){_WORD}){{0,3}}"
_TOWN = f"{_WORD}(?: {_WORD})?"
_DOTTED_STATE = r"(?:[A-Z]\. ?[A-Z][a-z]?\.?|[A-Z][a-z]{1,4}\.|DC)"
_STATE = rf"(?:,? {_DOTTED_STATE}|, [A-Z][A-Z])"
_REGIONS = rf"(?:{_STATE}|(?:, {_PLACE}){{1,2}})"
_AGENCIES = "AP AFP UPI CNN dpa PTI ANI IANS AAP EFE TASS Reuters Bloomberg Xinhua Yonhap"
_AGENCY = (
    rf"(?:\((?:{any_of(_AGENCIES.split())}|[\w ]*(?i:wire|news|press|reuters)[\w ]*)\)"
    r"|/[\w -]*(?i:wire|prweb|cnw)[\w -]*/)"
)
_WHEN = rf"(?:(?:,? |{_DASH})(?:{_DATE}|\({_DATE}\)))"
_CREDIT = rf"(?:{_WHEN}(?:,? |{_DASH})?{_AGENCY}|(?: |{_DASH}){_AGENCY}{_WHEN}?|{_WHEN})"

_START = rf"""(?:{_UPPER}|[a-z]+[A-Z]|[\d"'\x{{2018}}\x{{201c}}$£€])"""
_NEWS_START = (
    rf"(?:(?:On|This|Last) {_WEEKDAY}|Today\b|Yesterday\b"
    r"|U\.S\. |Sen(?:ator|\.) |Rep(?:resentative|\.) |Congress(?:wo)?man )"
)
"""How a story starts, and the second half of a product's name does not."""
_PLAIN_START = f"(?:{_NEWS_START}|(?:The|An?|In|At|As|This) {_LOWER})"
_NO_ASIDE = rf"{_START}[^\x{{2014}}.-]*(?:-[^\x{{2014}}.-]+)*(?:\.|$)"
"""A sentence with no second dash, which would show the first to open an aside."""
_LINE = r"(?:^|\n)"

# The likelier a form is to be something else, the more is asked of the story after it.
_CERTAIN = (
    (rf"{_LINE}(?:{_PLACE}{_REGIONS}?|{_DATE})? ?{_AGENCY}(?:{_DASH}|:? )", _START),
    (rf"(?:{_LINE}| )(?:{_CITY}){_REGIONS}?{_CREDIT}(?:{_DASH}|: )", _START),
    (rf"{_LINE}(?:{_CAPITALS}|{_PLACE}{_REGIONS}){_CREDIT}(?:{_DASH}|: )", _START),
    (rf"(?:{_LINE}| )(?:{_CITY}){_STATE}{_DASH}", _START),
    (rf"{_LINE}{_WORD},? D\.? ?C\.?{_DASH}", _START),
)
_LIKELY = (
    (rf"{_LINE}(?:{_CITY}){_REGIONS}?(?: \([\w /.-]+\))?{_DASH}", _START),
    (rf"{_LINE}{_PLACE}(?:{_STATE}|{_CREDIT}){_DASH}", _START),
    (rf"{_LINE}[(\[](?:{_CITY}|{_PLACE}{_REGIONS})[)\]](?:{_DASH}| )", _START),
    (rf"{_LINE}(?:{_CITY}), (?:[A-Z]\.[A-Z][a-z]?\.|DC) ", _START),
    (rf"{_LINE}(?:{_PLACE}{_REGIONS}{_DASH}|{_TOWN}{_LONG_DASH})", _NO_ASIDE),
    (rf"{_LINE}{_TOWN}{_DASH}", _NEWS_START),
    (rf"{_LINE}(?:(?:{_CITY}){_REGIONS}?: |{_PLACE}{_STATE}:? )", _PLAIN_START),
    (rf" (?:{_CITY}){_LONG_DASH}", _NO_ASIDE),
    (rf" (?:(?:{_CITY}){_REGIONS}?|{_WORD}{_STATE}){_DASH}", _PLAIN_START),
)

_SENTENCE = rf"(?s).*(?:(?:{_LOWER}{{4}}|\d)[.!?] |(?:{_LOWER}|\d)\.(?:\n|$)| {_LOWER}+:\n?$).*"
"""What stands before a dateline is then no subhead, but the story itself."""
_LOOKALIKE = (
    rf"(?s)By (?:{_WEEKDAY}|{_MONTH} \d|Christmas|Easter).*"
    rf"|(?i:(?:[a-z]{{3,}}ed|withdrawn|false|fake|hoax|satire|opinion)(?:{_DASH}|:).*)"
)
"""A deadline is no byline, and a status such as DISPUTED is no place."""


def remove(texts: tf.Tensor) -> tf.Tensor:
    """Gives `[batch]` texts from where their stories start."""
    whole_head = tf.strings.substr(texts, 0, _HEAD, "UTF8_CHAR")
    rest = tf.strings.substr(texts, tf.strings.length(whole_head), tf.strings.length(texts))
    head = tf.strings.regex_replace(whole_head, _NOTICES, "")
    before, story = _split(head, _CERTAIN + _LIKELY)
    is_early = ~tf.strings.regex_full_match(before, _SENTENCE)
    # A subhead may end with a full stop, if the dateline is beyond doubt.
    story = tf.where(is_early, story, _split(head, _CERTAIN)[1])
    is_kept = tf.strings.regex_full_match(whole_head, _LOOKALIKE) & (before == "")
    return tf.where(is_kept, texts, story + rest)


def _split(heads: tf.Tensor, forms: tuple[tuple[str, str], ...]) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives what stands before the first dateline, and after it. With none, "" and the whole."""
    starts = dict.fromkeys(start for _, start in forms)
    pattern = "|".join(
        f"{any_of(dateline for dateline, its in forms if its == start)}({start})"
        for start in starts
    )
    kept = "".join(rf"\{group}" for group in range(1, len(starts) + 1))
    marked = tf.strings.regex_replace(heads, pattern, _STORY + kept, replace_global=False)
    before = tf.strings.regex_replace(marked, f"(?s)^[^{_STORY}]*$|{_STORY}.*", "")
    return before, tf.strings.regex_replace(marked, f"^[^{_STORY}]*{_STORY}", "")
