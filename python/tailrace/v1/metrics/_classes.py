"""Metrics over many classes."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1.metrics._totals import Metric, streamed, weights_like


def _flat(labels: Any, predictions: Any, weights: Any, dtype: Any) -> list[tf.Tensor]:
    labels, predictions = tf.cast(labels, tf.int64), tf.cast(predictions, tf.int64)
    weights = None if weights is None else tf.reshape(weights, [-1])
    labels = tf.reshape(labels, [-1])
    return [labels, tf.reshape(predictions, [-1]), weights_like(labels, weights, dtype)]


def mean_iou(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """The mean over the classes that occur. The update gives the confusion matrix."""
    *pair, weights = _flat(labels, predictions, weights, tf.float64)
    batch = {"total_confusion_matrix": tf.scatter_nd(tf.stack(pair, 1), weights, [num_classes] * 2)}
    matrix, update = streamed("mean_iou", batch, tf.identity, None, updates_collections, name)
    matrix = tf.cast(matrix, tf.float32)
    shared = tf.diag_part(matrix)
    unions = tf.reduce_sum(matrix, 0) + tf.reduce_sum(matrix, 1) - shared
    occurring = tf.count_nonzero(unions, dtype=tf.float32)
    value = tf.div_no_nan(tf.reduce_sum(tf.div_no_nan(shared, unions)), occurring)
    tf.add_to_collections(metrics_collections or (), value)
    return value, update


def mean_per_class_accuracy(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """The update gives the accuracy of each class."""
    labels, predictions, weights = _flat(labels, predictions, weights, tf.float32)
    hits = tf.cast(tf.equal(labels, predictions), tf.float32) * weights
    batch = {
        "total": tf.unsorted_segment_sum(weights, labels, num_classes),
        "count": tf.unsorted_segment_sum(hits, labels, num_classes),
    }
    each, update = streamed(
        "mean_accuracy",
        batch,
        lambda all, right: tf.div_no_nan(right, all),
        None,
        updates_collections,
        name,
    )
    tf.add_to_collections(metrics_collections or (), value := tf.reduce_mean(each))
    return value, update


def _at_top(
    metric: str,
    labels: Any,
    chosen: Any,
    k: Any,
    class_id: Any,
    weights: Any,
    *args: Any,
    **options: Any,
) -> Metric:
    """Compares the set of classes that each example has with the set that was chosen for it."""
    if isinstance(labels, tf.SparseTensor):
        raise NotImplementedError(f"Tailrace's {metric}_at_k takes only dense labels")
    labels, chosen = tf.cast(labels, tf.int64), tf.cast(chosen, tf.int64)
    if labels.shape.rank == len(chosen.shape) - 1:
        labels = tf.expand_dims(labels, -1)
    counted, other = (chosen, labels) if metric == "precision" else (labels, chosen)
    # A class that is listed twice counts once.
    copies = tf.count_nonzero(tf.equal(counted[..., None], counted[..., None, :]), -1)
    shares = weights_like(counted[..., 0], weights, tf.float64)[..., None] / tf.cast(
        copies, tf.float64
    )
    if class_id is not None:
        shares *= tf.cast(tf.equal(counted, class_id), tf.float64)
    is_hit = tf.cast(
        tf.reduce_any(tf.equal(counted[..., None], other[..., None, :]), -1), tf.float64
    )
    suffix = f"at_{'k' if k is None else k}" + ("" if class_id is None else f"_class{class_id}")
    miss = "false_positive" if metric == "precision" else "false_negative"
    batch = {
        f"true_positive_{suffix}": tf.reduce_sum(shares * is_hit),
        f"{miss}_{suffix}": tf.reduce_sum(shares * (1 - is_hit)),
    }
    return streamed(f"{metric}_{suffix}", batch, lambda a, b: a / (a + b), *args, **options)


def precision_at_top_k(
    labels: Any,
    predictions_idx: Any,
    k: int | None = None,
    class_id: int | None = None,
    weights: Any = None,
    *args: Any,
    **options: Any,
) -> Metric:
    return _at_top("precision", labels, predictions_idx, k, class_id, weights, *args, **options)


def precision_at_k(labels: Any, predictions: Any, k: int, *args: Any, **options: Any) -> Metric:
    return precision_at_top_k(labels, tf.nn.top_k(predictions, k).indices, k, *args, **options)


def recall_at_top_k(
    labels: Any,
    predictions_idx: Any,
    k: int | None = None,
    class_id: int | None = None,
    weights: Any = None,
    *args: Any,
    **options: Any,
) -> Metric:
    return _at_top("recall", labels, predictions_idx, k, class_id, weights, *args, **options)


def recall_at_k(labels: Any, predictions: Any, k: int, *args: Any, **options: Any) -> Metric:
    return recall_at_top_k(labels, tf.nn.top_k(predictions, k).indices, k, *args, **options)
