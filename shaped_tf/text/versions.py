"""A version's bound is part of its value: "before 3.2" leaves 3.2 out, and "up to 3.2" does not."""

_ANY = r"v?\d(?:[\w.+-]*\w)?"
_DOTTED = r"v?\d+(?:\.\d+)+(?:[.-]\w+)*(?:$|[ ,;:)]|\. |\.$)"
"""With what follows it, so that 2.5% and 2.30pm do not match."""
_NAMED = r"(?:the )?(?:(?:versions?|releases?) )?"
_BEFORE = "before|below|excluding"
_PRIOR = "prior|earlier|older|lower|less|not|fixed|patched|resolved|addressed|upgrade|update"
_TO = "to|than|in|including,?"
_UP_TO = r"\b(?:through|thru|up to|and including,?)|\.\d+ (?:to|-)|between [^,;]*?\d and"
_OR_LESS = r",? \(?(?:and|or) (?:all |any )?(?:earlier|below|lower|prior|older|before|previous)"
_OR_MORE = r",? \(?(?:(?:and|or) (?:all |any )?(?:later|above|higher|newer|up\b)|onwards?)"

PHRASES = {
    rf"(?i)\b({_PRIOR}) ({_TO}) {_NAMED}({_DOTTED})": r"\1 \2 \3",
    rf"(?i)\b({_BEFORE}) {_NAMED}({_DOTTED})": r"\1 \2",
    r"([<>]=?|[\x{2264}\x{2265}]) ?(v?\d)": r"\1 \2",
}
"""The groups of each make one value. Without its bound, the version would say something else."""

SIGNS = {
    rf"(?i)(?:\b(?:{_BEFORE}|(?:{_PRIOR}) (?:{_TO})) {_NAMED}|< ?)({_ANY})()": ("<", "before"),
    rf"(?i)(?:(?:{_UP_TO}) {_NAMED}|<= ?|\x{{2264}} ?)({_ANY})|\b({_ANY}){_OR_LESS}": ("<=", ""),
    rf"(?i)(?:\b(?:from|since) {_NAMED}|>= ?|\x{{2265}} ?)({_ANY})|\b({_ANY}){_OR_MORE}": (
        ">=",
        "",
    ),
}
"""How a text gives each kind of bound, with the version in one of two groups, and what a headline
may then put before that version."""

_RIGHTS = "(?:[- ]level)?(?: access| permissions| privileges| role)?"
ROLE_AND_ABOVE = rf"(\pL{{4,}}){_RIGHTS},? (?:and|or) (?:above|higher)"
"""A role that a headline may write with a plus, as "Editor+"."""
