"""What every metric is made of: running totals, and a formula over them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf

Metric = tuple[tf.Tensor, tf.Tensor]


def streamed(
    default_name: str,
    batch: dict[str, tf.Tensor],
    formula: Callable[..., Any],
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Keeps a total of each tensor of `batch`, and applies the formula to the totals."""
    if tf.executing_eagerly():
        raise RuntimeError("tf.metrics is not supported when eager execution is enabled.")
    keys = [tf.GraphKeys.LOCAL_VARIABLES, tf.GraphKeys.METRIC_VARIABLES]
    with tf.variable_scope(name, default_name, list(batch.values())):
        totals = [
            tf.Variable(functools.partial(tf.zeros, part.shape, part.dtype), False, keys, name=key)
            for key, part in batch.items()
        ]
        value = tf.identity(formula(*totals), "value")
        update = tf.identity(formula(*map(tf.assign_add, totals, batch.values())), "update_op")
    tf.add_to_collections(metrics_collections or (), value)
    tf.add_to_collections(updates_collections or (), update)
    return value, update


def aligned(labels: Any, predictions: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Either may have a last dimension of 1 that the other lacks."""
    labels, predictions = tf.convert_to_tensor(labels), tf.convert_to_tensor(predictions)
    if labels.shape.rank is not None and predictions.shape.rank is not None:
        extra = labels.shape.rank - predictions.shape.rank
        if extra == 1 and labels.shape[-1:].is_compatible_with([1]):
            labels = tf.squeeze(labels, [-1])
        elif extra == -1 and predictions.shape[-1:].is_compatible_with([1]):
            predictions = tf.squeeze(predictions, [-1])
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def weights_like(values: tf.Tensor, weights: Any, dtype: Any = tf.float32) -> tf.Tensor:
    """A weight for each value."""
    weights = tf.cast(1 if weights is None else weights, dtype)
    if weights.shape.rank and values.shape.rank is not None:
        if weights.shape.rank == values.shape.rank + 1:
            weights = tf.squeeze(weights, [-1])
        elif weights.shape.rank == values.shape.rank - 1:
            weights = tf.expand_dims(weights, -1)
    spread = tf.broadcast_to(weights, tf.shape(values))
    spread.set_shape(values.shape)
    return spread
