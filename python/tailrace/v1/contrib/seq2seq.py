"""The loss over sequences. The decoders and attention mechanisms are absent."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The weighted cross-entropy of logits of shape [batch, time, classes]."""
    with tf.name_scope(name, "sequence_loss", [logits, targets, weights]):
        logits, weights = tf.convert_to_tensor(logits), tf.convert_to_tensor(weights)
        logits.shape.assert_has_rank(3)
        weights.shape.assert_has_rank(2)
        losses = (softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits)(
            labels=tf.reshape(targets, [-1]), logits=tf.reshape(logits, [-1, tf.shape(logits)[2]])
        )
        losses = tf.reshape(losses, tf.shape(weights)) * weights
        axes = [0] * bool(average_across_batch) + [1] * bool(average_across_timesteps)
        if not axes:
            return losses
        return tf.div_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(weights, axes))
