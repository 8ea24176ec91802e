"""Finding the wording of a model directory of format 1, which stores none.

The model writes for texts of random words. What it puts in regardless is its fixed wording.
"""

import random

import numpy as np

from shaped_tf.common import storage
from shaped_tf.inference.graph import Inference
from shaped_tf.inference.headliner import Headliner
from shaped_tf.keywords import GenerateKeywords
from shaped_tf.models import directory
from shaped_tf.text import tokens, wording
from shaped_tf.text.reading.reader import Reading
from shaped_tf.text.wording import Wording

_TEXTS = 32
_WORDS = 16
_FIXED_SHARE = 0.8  # Random words cannot show that a commoner one depends on the case.
_OPENING_SHARE = 0.5
_NEARLY_GREEDY: GenerateKeywords = {
    "sample": True,
    "top_k": 20,
    "temperature": 0.2,
    "min_confidence": 0,
}
_TITLE_CASE_SHARE = 0.5
_LOWER_CASE_SHARE = 0.2


def wording_of(model_dir: storage.PathLike, trained: directory.Trained | None = None) -> Wording:
    """Reads a model directory's wording, or else finds it."""
    stored = trained.wording if trained else directory.read_wording(model_dir)
    return stored or _probe(trained or directory.load(model_dir))


def _probe(trained: directory.Trained) -> Wording:
    model, vocabulary = trained.model, trained.vocabulary
    headliner = Headliner(Inference(trained._replace(reading=Reading())), trained.card)
    rng, words = random.Random(0), vocabulary.lower_case_words or {"a": 0}
    texts = [" ".join(rng.choices(list(words), k=_WORDS)) + "." for _ in range(_TEXTS)]
    pairs, title_case = [], False
    for style in headliner.styles:
        results = headliner.generate(texts, style, **_NEARLY_GREEDY)
        pairs += [(text, r.headline, style) for text, r in zip(texts, results, strict=True)]
        later = [w for r in results for w in r.headline.split()[1:] if len(w) > 3 and w.isalpha()]
        title_case |= sum(word[0].isupper() for word in later) > _TITLE_CASE_SHARE * len(later)
    fixed = wording.fixed(pairs, _FIXED_SHARE)
    openings = [(text, headline.partition(" ")[0], style) for text, headline, style in pairs]
    for style, found in wording.fixed(openings, _OPENING_SHARE).items():
        fixed[style] = sorted({*fixed[style], *filter(str.isalpha, found)})
    if vocabulary.cased:
        return Wording(fixed=fixed)

    # The output layer's biases tell how often the training headlines had a piece in lower case.
    odds = np.exp(model.output_network.form_bias.numpy())
    lower_case = odds[:, tokens.LOWER] > _LOWER_CASE_SHARE * odds.sum(axis=1)
    ordinary = [w for w, piece in words.items() if lower_case[piece] and wording.can_be_ordinary(w)]
    return Wording(ordinary, fixed, tells_names=not title_case)
