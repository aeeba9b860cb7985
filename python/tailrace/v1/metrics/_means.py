"""Metrics that are the weighted mean of something."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1.metrics._totals import Metric, aligned, streamed, weights_like


def _sums(values: Any, weights: Any) -> dict[str, tf.Tensor]:
    values = tf.cast(values, tf.float32)
    weights = weights_like(values, weights)
    return {"total": tf.reduce_sum(values * weights), "count": tf.reduce_sum(weights)}


def _errors(labels: Any, predictions: Any) -> tf.Tensor:
    labels, predictions = aligned(labels, predictions)
    return predictions - labels


def mean(values: Any, weights: Any = None, *args: Any, **options: Any) -> Metric:
    return streamed("mean", _sums(values, weights), tf.div_no_nan, *args, **options)


def mean_tensor(values: Any, weights: Any = None, *args: Any, **options: Any) -> Metric:
    values = tf.cast(values, tf.float32)
    weights = weights_like(values, weights)
    batch = {"total_tensor": values * weights, "count_tensor": weights}
    return streamed("mean", batch, tf.div_no_nan, *args, **options)


def accuracy(
    labels: Any, predictions: Any, weights: Any = None, *args: Any, **options: Any
) -> Metric:
    labels, predictions = aligned(labels, predictions)
    hits = tf.equal(tf.cast(predictions, labels.dtype.base_dtype), labels)
    return streamed("accuracy", _sums(hits, weights), tf.div_no_nan, *args, **options)


def mean_absolute_error(
    labels: Any, predictions: Any, weights: Any = None, *args: Any, **options: Any
) -> Metric:
    batch = _sums(tf.abs(_errors(labels, predictions)), weights)
    return streamed("mean_absolute_error", batch, tf.div_no_nan, *args, **options)


def mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *args: Any, **options: Any
) -> Metric:
    batch = _sums(tf.square(_errors(labels, predictions)), weights)
    return streamed("mean_squared_error", batch, tf.div_no_nan, *args, **options)


def root_mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *args: Any, **options: Any
) -> Metric:
    def root(total: Any, count: Any) -> tf.Tensor:
        return tf.sqrt(tf.div_no_nan(total, count))

    batch = _sums(tf.square(_errors(labels, predictions)), weights)
    return streamed("root_mean_squared_error", batch, root, *args, **options)


def mean_relative_error(
    labels: Any, predictions: Any, normalizer: Any, weights: Any = None, *args: Any, **options: Any
) -> Metric:
    errors, normalizer = aligned(tf.abs(_errors(labels, predictions)), normalizer)
    batch = _sums(tf.div_no_nan(errors, normalizer), weights)
    return streamed("mean_relative_error", batch, tf.div_no_nan, *args, **options)


def mean_cosine_distance(
    labels: Any, predictions: Any, dim: int, weights: Any = None, *args: Any, **options: Any
) -> Metric:
    def distance(total: Any, count: Any) -> tf.Tensor:
        return 1 - tf.div_no_nan(total, count)

    cosines = tf.reduce_sum(tf.multiply(*aligned(labels, predictions)), dim, keepdims=True)
    return streamed("mean_cosine_distance", _sums(cosines, weights), distance, *args, **options)


def percentage_below(
    values: Any, threshold: Any, weights: Any = None, *args: Any, **options: Any
) -> Metric:
    batch = _sums(tf.less(values, threshold), weights)
    return streamed("percentage_below_threshold", batch, tf.div_no_nan, *args, **options)
