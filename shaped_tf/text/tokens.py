"""How a token is numbered: `piece * FORMS + form`.

A piece is a lower-case SentencePiece subword. Its form says how it is written: in which case, and
whether a space comes before it. "claims", "Claims" and the "claims" of "(claims)" are one piece,
so the model can copy a word and restyle it.
"""

PAD, UNKNOWN, START, END = range(4)
"""The special pieces. Text never tokenizes to them."""

LOWER, CAPITAL, UPPER = CASES = range(3)
GLUED = len(CASES)
"""Added to a case to give the form that has no space before it."""

FORMS = 2 * len(CASES)
