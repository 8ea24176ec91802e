"""A model directory: `model.json`, the vocabulary, the words to use and the best weights."""

from collections.abc import Mapping
from typing import NamedTuple

import keras

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import prepared
from shaped_tf.models import building, migrations, wording_file
from shaped_tf.models.card import WEIGHTS, ModelCard, read_stored
from shaped_tf.models.shaped import Shaped
from shaped_tf.text.reading import reader
from shaped_tf.text.reading.reader import Reading
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.vocabulary import Vocabulary
from shaped_tf.text.wording import Wording
from shaped_tf.text.wording_edits import Edits

WORDS = "words.npz"
WORDING = "wording.json"
LEARNED_WORDING = "learned_wording.json"
PARTS = (prepared.VOCABULARY, WORDS, WORDING, reader.FILE, WEIGHTS)
"""What a model needs beside its card in order to write as it was trained to."""
_NO_EDITS = Edits()


class Trained(NamedTuple):
    """What a model directory holds. `wording` is None if its format has none."""

    model: Shaped
    vocabulary: Vocabulary
    known_words: KnownWords
    wording: Wording | None
    reading: Reading
    card: ModelCard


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
    """Reads a model directory of any format."""
    card = ModelCard.read(directory)
    require(directory, *PARTS)
    model = building.build(card.config)
    read_weights(model, directory)
    return Trained(
        model=model,
        vocabulary=prepared.read_vocabulary(directory, card.vocabulary),
        known_words=read_words(directory),
        wording=read_wording(directory),
        reading=read_reading(directory),
        card=card,
    )


def require(directory: storage.PathLike, *names: str) -> None:
    """Refuses a directory that lacks any of these parts, unless it is older than they are."""
    absent = [name for name in names if not _has(directory, name)]
    if not absent:
        return
    card = read_stored(directory)
    if missing := [name for name in absent if migrations.has_part(card, name)]:
        raise ShapedError(
            f"{directory} is not a whole model: it lacks {' and '.join(missing)}. Copy what is "
            "missing from the directory that training wrote, or let that training finish."
        )


def read_weights(model: Shaped, directory: storage.PathLike) -> None:
    """Gives a model the directory's best weights."""
    require(directory, WEIGHTS)
    path = storage.join(directory, WEIGHTS)
    assign(named_weights(model), storage.read_arrays(path), path)


def read_words(directory: storage.PathLike) -> KnownWords:
    """Reads the words that the model may write."""
    require(directory, WORDS)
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
    """Reads the words that the model may add to a text's, if its format has them."""
    require(directory, WORDING)
    path = storage.join(directory, WORDING)
    return wording_file.read(path) if storage.exists(path) else None


def read_wording_edits(directory: storage.PathLike) -> Edits | None:
    """Finds what its user has changed in the wording, or None if the directory cannot tell."""
    wording = read_wording(directory)
    if wording is None:
        return _NO_EDITS
    if not _has(directory, LEARNED_WORDING):
        return None
    return Edits.between(wording_file.read(storage.join(directory, LEARNED_WORDING)), wording)


def write_wording(
    directory: storage.PathLike, wording: Wording, edits: Edits | None = _NO_EDITS
) -> None:
    """Writes the words that the model may add to a text's, with its user's edits made.

    Args:
        edits: None if `wording` may hold edits that cannot be told from the rest.
    """
    learned_path = storage.join(directory, LEARNED_WORDING)
    if edits is None:
        storage.remove(learned_path)
    else:
        wording = edits.applied_to(wording)
        wording_file.write(learned_path, edits.undone_in(wording))
    wording_file.write(storage.join(directory, WORDING), wording)


def read_reading(directory: storage.PathLike) -> Reading:
    """Reads what the model does to a raw text, which is nothing if it is older than that."""
    require(directory, reader.FILE)
    return Reading.read(directory) if _has(directory, reader.FILE) else Reading()


def _has(directory: storage.PathLike, name: str) -> bool:
    return storage.exists(storage.join(directory, name))
