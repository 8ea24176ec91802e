"""The closed classes of English words that the checks of support know, in lower case."""

import re
from collections.abc import Iterable


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


LINKS = _words(
    "a an the and or but nor of in on at to for from by with as than into onto via amid after "
    "over about its their his her your our my whose that which who is are was were has have had"
)
"""They lead on to another word, so a headline rarely ends with one."""

MINOR = _words("a an the and or but nor of in on at to for from by with as than into via")
"""Title Case leaves them in lower case."""

UNFINISHED = _words(
    "before when while since because if whether although though despite until unless following "
    "where how why what against between during through under without within upon towards across "
    "among including per prior due owing according versus vs "
    "be been being will would can could may might must should "
    "not no he she they we i this these those such very allegedly version versions mr mrs ms dr"
)
"""A headline may end with one of these too, but hardly by chance at a limit."""

FUNCTION = LINKS + _words(
    "be been being it he she they them him we you i this these those there will s says say said"
)
"""They claim nothing by themselves."""

SAYING = _words("says say said")
"""Of those, these put words into someone's mouth, unless the text reports speech."""

_SPEECH = _words(
    "say said told tell warn announc according claim argu insist reveal admit declar stated "
    "statement confirm explain wrote writes speak spoke believ suggest accus deni deny urg vow "
    "predict"
)
"""How the words that report speech begin."""
REPORTS_SPEECH = rf"(?is:.*\b(?:{'|'.join(_SPEECH)}).*)"

RELATIONS = _words("of in on at to for from by with as than into onto via amid after over about")
"""They say how a phrase bears on what stands before it."""

PREPOSITIONS = RELATIONS + _words(
    "across against among before between during off out per through under up upon vs within without"
)

CLAUSE_STARTS = _words(
    "and but or after before as when while since because that which who whose where if although "
    "though despite until following amid says say said"
)

FRONTINGS = RELATIONS + _words("if when while although though despite even before since during")
"""A sentence that starts with one has its main clause after a comma."""

PAST_TENSES = dict(
    pair.split(":")
    for pair in _words(
        "became:become began:begin bought:buy broke:break broken:break brought:bring built:build "
        "came:come caught:catch chose:choose died:dies drew:draw drove:drive fallen:fall fell:fall "
        "fled:flee fought:fight found:find gave:give given:give gone:go got:get grew:grow "
        "held:hold kept:keep led:lead left:leave lost:lose made:make met:meet paid:pay ran:run "
        "risen:rise rose:rise saw:see seen:see sent:send shot:shoot shown:show sold:sell "
        "sought:seek spent:spend spoke:speak spoken:speak stole:steal stood:stand struck:strike "
        "sued:sues taken:take threw:throw told:tell took:take went:go won:win wrote:write"
    )
)
"""The commonest irregular ones, each with its present, which is what a headline uses."""

PARTICIPLES = _words(
    "begun broken chosen done drawn driven fallen flown given gone grown known risen seen shown "
    "spoken stolen taken thrown withdrawn written"
)
"""Without their "has", they turn passive."""

AUXILIARIES = _words("is are was were has have had will would can could may might must should")

ABBREVIATIONS = _words("mr mrs ms dr prof sen rep gov gen lt col sgt rev st jr sr no vs inc co ltd")

PRONOUNS = _words("he she it they we i you there")

NEGATIONS = _words(
    "not no never neither none nobody nothing without cannot unable unlikely deny denies denied "
    "refuse refuses refused fail fails failed false falsely fake wrongly mistakenly"
)

HEDGES = _words(
    "alleged allegedly allegations accused accuses suspected suspicion reportedly claim claims "
    "claimed apparently believed feared fears may might could would should if unless whether "
    "possible possibly plan plans planned proposed considering attempted trying tried nearly "
    "almost expected likely urge urges urged urging"
)
"""They keep a statement from being asserted."""

DIGITS = _words("zero one two three four five six seven eight nine ten eleven twelve")
"""Each stands at the index of its value."""

SCALES = {
    "thousand": ("k",),
    "million": ("m", "mn", "mln"),
    "billion": ("bn", "b", "bln"),
    "trillion": ("tn", "trn"),
}
"""The words that multiply an amount, and their short forms."""

NUMBERS = (
    *DIGITS,
    *SCALES,
    *_words(
        "thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty "
        "sixty seventy eighty ninety hundred dozen dozens hundreds thousands millions billions "
        "trillions half third thirds quarter quarters twice second fourth fifth sixth seventh "
        "eighth ninth tenth mn mln bn bln tn trn"
    ),
)

MONTHS = _words(
    "january february march april may june july august september october november december"
)

PLACEHOLDERS = _words(
    "n na none null nil nan undefined unknown tbd tba tbc todo empty blank untitled placeholder no "
    "not read more continue reading click tap here see full story article details description "
    "summary text content available provided yet coming soon lorem ipsum dolor sit amet"
)
"""What a feed or a form holds in place of a text."""


def inflections(word: str) -> list[str]:
    """Lists the forms that a word in lower case may have. Some are no words, which does no harm."""
    if word in FUNCTION or not word.isalpha():
        return []
    bases = {PAST_TENSES.get(word, word)}
    if inflected := re.fullmatch(r"(\w{3,}?)(ies|ied|(?<=[sxzh])es|(?<![su])s|ed|ing)", word):
        stem, ending = inflected.groups()
        undoubled = re.sub(r"([bdglmnprt])\1$", r"\1", stem)
        bases |= {stem + "y"} if ending in ("ies", "ied") else {stem}
        bases |= {undoubled, stem + "e"} if ending in ("ed", "ing") else set()
    forms = {past for past, present in PAST_TENSES.items() if present in bases}
    for base in bases:
        is_short = re.search(r"[^aeiou][aeiou][bdglmnprt]$", base)
        stems = {base.removesuffix("e"), base + base[-1] * bool(is_short)} - {base} or {base}
        stems |= {base} if len(re.findall("[aeiou]+", base)) > 1 else set()
        forms |= {base, base + ("es" if re.search("(?:[sxz]|[cs]h)$", base) else "s")}
        forms |= {stem + ending for stem in stems for ending in ("ed", "ing")}
        forms |= {base[:-1] + "ies", base[:-1] + "ied"} if base.endswith("y") else set()
    return sorted(forms - {*FUNCTION})


def any_of(words: Iterable[str]) -> str:
    """Makes the pattern that matches one of `words`."""
    return f"(?:{'|'.join(words)})"
