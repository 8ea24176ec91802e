"""A model directory: `model.json`, the vocabulary, the words to use and the best weights."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import keras

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import prepared
from shaped_tf.models import building
from shaped_tf.models.card import WEIGHTS, ModelCard, read_card
from shaped_tf.models.shaped import Shaped
from shaped_tf.text import abbreviations
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.vocabulary import Vocabulary
from shaped_tf.text.wording import Wording

WORDS = "words.npz"
WORDING = "wording.json"
_WORDING_VERSION = 1


class Trained(NamedTuple):
    """What a model directory holds. `card` is the JSON form of `model_card`."""

    model: Shaped
    vocabulary: Vocabulary
    known_words: KnownWords
    card: dict[str, Any]

    @property
    def model_card(self) -> ModelCard:
        """Gives the card."""
        return ModelCard.of(self.card)


def named_weights(model: Shaped) -> dict[str, keras.Variable]:
    """Names the weights as they are stored, such as "shared/encoder/gru_0/kernel"."""
    frozen = set(map(id, model.frozen_weights()))
    return {variable.path: variable for variable in model.weights if id(variable) not in frozen}


def assign(
    variables: Mapping[str, keras.Variable], arrays: storage.Arrays, origin: storage.PathLike
) -> None:
    """Sets every one of `variables` from the array of its name."""
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            raise ShapedError(f"{origin} has no {name} of shape {tuple(variable.shape)}.")
    for name, variable in variables.items():
        variable.assign(arrays[name])


def load(directory: storage.PathLike) -> Trained:
    """Reads a model directory."""
    card = ModelCard.read(directory)
    vocabulary = prepared.read_vocabulary(directory, card.vocabulary)
    read_weights(model := building.build(card.config), directory)
    return Trained(model, vocabulary, read_words(directory), read_card(directory))


def read_weights(model: Shaped, directory: storage.PathLike) -> None:
    """Gives a model the directory's best weights."""
    path = storage.join(directory, WEIGHTS)
    if not storage.exists(path):
        raise ShapedError(f"{directory} has no {WEIGHTS} yet: training has not saved any.")
    assign(named_weights(model), storage.read_arrays(path), path)


def read_words(directory: storage.PathLike) -> KnownWords:
    """Reads the words that the model may write."""
    arrays = storage.read_arrays(storage.join(directory, WORDS))
    words = KnownWords.of(arrays["words"])
    return words._replace(since=arrays.get("since", words.since))


def write_vocabulary(
    directory: storage.PathLike, vocabulary: Vocabulary, words: KnownWords
) -> None:
    """Writes the vocabulary, and the words that the model may write."""
    storage.write_bytes(storage.join(directory, prepared.VOCABULARY), vocabulary.proto)
    storage.write_arrays(
        storage.join(directory, WORDS), {"words": words.keys, "since": words.since}
    )


def read_wording(directory: storage.PathLike) -> Wording | None:
    """Reads the words that the model may add to a text's. Format 1 has none."""
    path = storage.join(directory, WORDING)
    if not storage.exists(path):
        return None
    stored = storage.read_json(path)
    storage.check_version(stored, _WORDING_VERSION, path)
    ordinary, fixed = stored.get("ordinary", ""), stored.get("fixed", "")
    swaps = stored.get("swaps", [])
    is_laid_out = isinstance(fixed, dict) and isinstance(swaps, list)
    lists = [ordinary, *fixed.values(), *swaps] if is_laid_out else [None]
    if not all(isinstance(words, list) and {*map(type, words)} <= {str} for words in lists):
        raise ShapedError(f"{path} is damaged: ordinary, and each style of fixed, lists words.")
    if any(len(swap) != 2 for swap in swaps):
        raise ShapedError(f"{path} is damaged: each of swaps is two endings.")
    initials = stored.get("initials", {})
    if not (isinstance(initials, dict) and all(map(abbreviations.is_table, initials.values()))):
        raise ShapedError(
            f"{path} is damaged: each style of initials maps phrases in the letters a to z to "
            'abbreviations, as in {"prime minister": "pm"}.'
        )
    tells_names = bool(stored.get("tells_names", True))
    return Wording(ordinary, fixed, tells_names, list(map(tuple, swaps)), initials)


def write_wording(directory: storage.PathLike, wording: Wording) -> None:
    """Writes the words that the model may add to a text's."""
    stored = {"format_version": _WORDING_VERSION, **dataclasses.asdict(wording)}
    storage.write_json(storage.join(directory, WORDING), stored)
