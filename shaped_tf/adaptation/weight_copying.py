"""Taking one style's weights out of a model, and putting a new style's in.

Private and adapter weights have a first axis of styles. The classifier has rows for each encoder.
"""

import dataclasses

import numpy as np
import tensorflow as tf

from shaped_tf.common.storage import Arrays
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.models import building, directory
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Shaped

_BY_STYLE = ("private/", "style_bias/", "adapter/")


def arrays(model: Shaped) -> Arrays:
    return {name: weight.numpy() for name, weight in directory.named_weights(model).items()}


def nearest_style(model: Shaped, data: PreparedData) -> int:
    """Finds the model's style under which a sample of the headlines in `data` is likeliest."""
    config, pairs = model.config, 16 if model.shared.pretrained else 64
    sample = next(iter(pipeline.shuffled(data, "train", pairs)))
    source = pipeline.pack_source(sample["source"], config.max_source_length)
    target = pipeline.pack_target(sample["target"], config.max_target_length)
    encoded = model.encode(source)

    def log_prob(style: int) -> float:
        routes = Routes.known(tf.fill([len(source)], style))
        return float(tf.reduce_sum(model.force(encoded, routes, target)["token_log_probs"]))

    return max(range(len(config.styles)), key=log_prob)


def repeated(model: Shaped, start: int, styles: int) -> Arrays:
    """Gives the weights of a model of several styles that all write as style `start` does.

    The classifier, which must read the shared encoder, finds them all equally likely.
    """
    weights = arrays(model)
    for key, values in weights.items():
        if key.startswith(_BY_STYLE):
            weights[key] = values[[start] * styles]
        elif key.startswith("classifier/logits/"):
            weights[key] = np.zeros((*values.shape[:-1], styles), np.float32)
    return weights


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
        by_style = key.startswith(_BY_STYLE) and key in weights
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
