"""The metrics of tf.metrics, with the predictions first."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.contrib.losses import predictions_first

__getattr__ = lazy_attributes(
    __name__, {"metrics": "streaming_mean=mean streaming_mean_tensor=mean_tensor"}
)

streaming_accuracy = predictions_first(tf.metrics.accuracy)
streaming_auc = predictions_first(tf.metrics.auc)
streaming_mean_absolute_error = predictions_first(tf.metrics.mean_absolute_error)
streaming_mean_iou = predictions_first(tf.metrics.mean_iou)
streaming_mean_squared_error = predictions_first(tf.metrics.mean_squared_error)
streaming_precision = predictions_first(tf.metrics.precision)
streaming_recall = predictions_first(tf.metrics.recall)
streaming_root_mean_squared_error = predictions_first(tf.metrics.root_mean_squared_error)


def accuracy(
    predictions: Any, labels: Any, weights: Any = None, name: str | None = None
) -> tf.Tensor:
    """Of one batch alone."""
    with tf.name_scope(name, "accuracy", [predictions, labels]):
        hits = tf.cast(tf.equal(predictions, labels), tf.float32)
        if weights is None:
            return tf.reduce_mean(hits)
        return tf.reduce_sum(hits * weights) / tf.reduce_sum(tf.ones_like(hits) * weights)


def aggregate_metric_map(names_to_tuples: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    values = {name: value for name, (value, _) in names_to_tuples.items()}
    return values, {name: update for name, (_, update) in names_to_tuples.items()}
