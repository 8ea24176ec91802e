"""Taking one style's weights out of a model, and putting a new style's in.

Private and adapter weights have a first axis of styles. The classifier has rows for each encoder.
"""

import dataclasses

import numpy as np

from shaped_tf.common.storage import Arrays
from shaped_tf.models import building, directory
from shaped_tf.models.shaped import Shaped


def arrays(model: Shaped) -> Arrays:
    return {name: weight.numpy() for name, weight in directory.named_weights(model).items()}


def single_style(model: Shaped, start: int, name: str) -> Shaped:
    """Makes a model of one added style, which writes as style `start` of `model` does."""
    config = model.config
    alone = dataclasses.replace(config, styles=(name,), added_styles=1, borrowing={}, cases={})
    single = building.build(alone)
    places = {
        "private": start,
        "style_bias": start,
        "adapter": start - (len(config.styles) - config.adapted_styles),
    }
    weights, old = arrays(single), arrays(model)
    for key in weights:
        place = places.get(key.partition("/")[0])
        if place is None:
            weights[key] = old[key]
        elif place >= 0:
            weights[key] = old[key][place : place + 1]
    directory.assign(directory.named_weights(single), weights, "The model")
    return single


def grown(model: Shaped, single: Shaped, odds: np.ndarray, odds_bias: float) -> Arrays:
    """Gives the weights of `model` with the style of `single`, whose shared weights they take.

    Args:
        odds: The new style's score in the classifier, as weights on its first features.
    """
    assert model.classifier is not None
    weights = arrays(model)
    for key, new in arrays(single).items():
        by_style = key.startswith(("private/", "style_bias/", "adapter/")) and key in weights
        weights[key] = np.concatenate([weights[key], new]) if by_style else new

    more = 2 * model.classifier.memory_width if model.config.classifier_input == "private" else 0
    hidden, kernel, bias = (
        f"classifier/{k}" for k in ("hidden/kernel", "odds/kernel", "odds/bias")
    )
    width = len(weights[hidden])
    column = np.pad(odds, (0, width - len(odds)))
    weights[kernel] = np.column_stack([weights.get(kernel, np.zeros((width, 0))), column])
    weights[bias] = np.append(weights.get(bias, []), odds_bias)
    for key in (hidden, kernel):  # The classifier starts blind to the new encoder.
        weights[key] = np.pad(weights[key], [(0, more), (0, 0)])
    return {key: values.astype(np.float32) for key, values in weights.items()}
