"""A T5 layer over whole texts, as a list of tokens with no padding."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.layers.t5.packing import Packing
from shaped_tf.layers.t5.parts import Attention, Block, attend, products


class Memory(NamedTuple):
    """What one decoder layer reads of the source: keys, values, and the bias of its padding."""

    key: tf.Tensor
    value: tf.Tensor
    bias: tf.Tensor


def keys_and_values(
    attention: Attention, encoded: tf.Tensor, packing: Packing
) -> tuple[tf.Tensor, tf.Tensor]:
    """Projects the encoder's `[tokens, width]`, each to `[rows, heads, length, head_width]`."""
    key, value = products(encoded, attention.key, attention.value)
    return packing.to_heads(key), packing.to_heads(value)


def run(
    block: Block, hidden: tf.Tensor, packing: Packing, bias: tf.Tensor, memory: Memory | None
) -> tf.Tensor:
    """Takes `[tokens, width]` through a layer.

    Args:
        bias: Added to the scores of its attention over those tokens.
        memory: What a decoder's layer also attends over.
    """
    own, cross = block.own, block.cross
    projected = products(own.norm(hidden), own.query, own.key, own.value)
    query, key, value = map(packing.to_heads, projected)
    found = packing.from_heads(attend(query, key, value, bias))
    hidden += products(found, own.output)[0]
    if cross and memory:
        query = packing.to_heads(products(cross.norm(hidden), cross.query)[0])
        hidden += products(packing.from_heads(attend(query, *memory)), cross.output)[0]
    return hidden + block.feed_forward(hidden)
