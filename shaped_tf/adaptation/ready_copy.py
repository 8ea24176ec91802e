"""A copy of the ready model that has an archive's styles in place of its own."""

import dataclasses
import logging

from shaped_tf.adaptation import weight_copying
from shaped_tf.common import storage
from shaped_tf.data.prepared import PreparedData
from shaped_tf.models import directory
from shaped_tf.models.card import WEIGHTS
from shaped_tf.pretrained import ready

logger = logging.getLogger(__name__)


def write(folder: str, data: PreparedData) -> None:
    """Writes a model directory in which each style of `data` writes as the nearest ready one."""
    old = directory.load(ready.DIRECTORY)
    assert old.wording is not None
    start = weight_copying.nearest_style(old.model, data)
    logger.info("These titles are most like the ready model's %s.", old.card.config.styles[start])
    storage.makedirs(folder)
    weights = weight_copying.repeated(old.model, start, len(data.styles))
    storage.write_arrays(storage.join(folder, WEIGHTS), weights)
    directory.write_vocabulary(folder, old.vocabulary, old.known_words)
    directory.write_wording(folder, dataclasses.replace(old.wording, fixed={}, initials={}))
    old.reading.write(folder)
    config = dataclasses.replace(old.card.config, styles=data.styles, cases={})
    dataclasses.replace(old.card, config=config, length_penalties=None).write(folder)
