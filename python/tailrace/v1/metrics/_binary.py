"""Metrics over the counts of true and false positives and negatives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1.metrics._totals import Metric, aligned, streamed, weights_like

# The label and the prediction of each.
_OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}


def _counts(
    outcomes: Any, labels: Any, predictions: Any, weights: Any, thresholds: Any = None
) -> dict[str, tf.Tensor]:
    """The weighted count of each outcome: one number, or one for each threshold."""
    labels, predictions = aligned(labels, predictions)
    weights = tf.reshape(weights_like(predictions, weights), [-1])
    actual = tf.reshape(tf.cast(labels, tf.bool), [-1])
    scores = tf.reshape(tf.cast(predictions, tf.float32), [-1])
    if thresholds is None:
        predicted = tf.cast(scores, tf.bool)
    else:
        is_valid = tf.reduce_all((scores >= 0) & (scores <= 1))
        with tf.control_dependencies([tf.Assert(is_valid, ["predictions must be in [0, 1]"])]):
            predicted = scores > tf.constant([[each] for each in thresholds], tf.float32)
    counts = {}
    for outcome in outcomes:
        label, prediction = _OUTCOMES[outcome]
        is_counted = tf.equal(actual, label) & tf.equal(predicted, prediction)
        key = f"{outcome}/count" if thresholds is None else outcome
        counts[key] = tf.reduce_sum(tf.cast(is_counted, tf.float32) * weights, -1)
    return counts


def _metrics(
    name: str, outcomes: list[str], formula: Callable[..., Any]
) -> tuple[Callable[..., Metric], Callable[..., Metric]]:
    """The metric for predictions that are true or false, and the one for scores."""

    def plain(
        labels: Any, predictions: Any, weights: Any = None, *args: Any, **options: Any
    ) -> Metric:
        batch = _counts(outcomes, labels, predictions, weights)
        if len(batch) == 1:
            batch = {"count": batch.popitem()[1]}
        return streamed(name, batch, formula, *args, **options)

    def at_thresholds(
        labels: Any,
        predictions: Any,
        thresholds: Any,
        weights: Any = None,
        *args: Any,
        **options: Any,
    ) -> Metric:
        batch = _counts(outcomes, labels, predictions, weights, thresholds)
        scope = name if len(batch) == 1 else f"{name}_at_thresholds"
        return streamed(scope, batch, formula, *args, **options)

    return plain, at_thresholds


def _counter(outcome: str) -> tuple[Callable[..., Metric], Callable[..., Metric]]:
    return _metrics(outcome, [outcome], tf.identity)


def _share(hits: Any, misses: Any) -> tf.Tensor:
    return tf.div_no_nan(hits, hits + misses)


true_positives, true_positives_at_thresholds = _counter("true_positives")
true_negatives, true_negatives_at_thresholds = _counter("true_negatives")
false_positives, false_positives_at_thresholds = _counter("false_positives")
false_negatives, false_negatives_at_thresholds = _counter("false_negatives")
precision, precision_at_thresholds = _metrics(
    "precision", ["true_positives", "false_positives"], _share
)
recall, recall_at_thresholds = _metrics("recall", ["true_positives", "false_negatives"], _share)


def _interpolated_precision_area(tp: Any, fn: Any, fp: Any) -> tf.Tensor:
    """Between thresholds it is the counts that vary linearly (Davis and Goadrich, 2006)."""
    positives, gained = tp + fp, tp[:-1] - tp[1:]
    slope = tf.div_no_nan(gained, positives[:-1] - positives[1:])
    intercept = tp[1:] - slope * positives[1:]
    ratio = tf.where(positives[1:] > 0, positives[:-1] / positives[1:], tf.ones_like(gained))
    return tf.reduce_sum(tf.div_no_nan(slope * (gained + intercept * tf.log(ratio)), (tp + fn)[1:]))


def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Any = None,
) -> Metric:
    """The area under the "ROC" or the "PR" curve, from the counts at a set of thresholds."""
    heights: dict[str, Callable[..., Any]] = {
        "trapezoidal": lambda a, b: (a + b) / 2,
        "careful_interpolation": lambda a, b: (a + b) / 2,
        "minoring": tf.minimum,
        "majoring": tf.maximum,
    }
    if curve not in ("ROC", "PR") or summation_method not in heights:
        raise ValueError(f"auc takes the curve 'ROC' or 'PR', and a method among {list(heights)}")
    if thresholds is None:
        thresholds = [i / (num_thresholds - 1) for i in range(1, num_thresholds - 1)]

    def area(tp: Any, fn: Any, tn: Any, fp: Any) -> tf.Tensor:
        if curve == "PR" and summation_method == "careful_interpolation":
            return _interpolated_precision_area(tp, fn, fp)
        epsilon = 1e-6
        found = (tp + epsilon) / (tp + fn + epsilon)
        if curve == "ROC":
            x, y = fp / (fp + tn + epsilon), found
        else:
            x, y = found, (tp + epsilon) / (tp + fp + epsilon)
        return tf.reduce_sum((x[:-1] - x[1:]) * heights[summation_method](y[:-1], y[1:]))

    batch = _counts(_OUTCOMES, labels, predictions, weights, [-1e-7, *sorted(thresholds), 1 + 1e-7])
    return streamed("auc", batch, area, metrics_collections, updates_collections, name)
