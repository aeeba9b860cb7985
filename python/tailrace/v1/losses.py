"""Weighted losses, which also go into the collection GraphKeys.LOSSES."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import either, lazy_attributes

__getattr__ = lazy_attributes(__name__)


class Reduction:
    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, cls.SUM_BY_NONZERO_WEIGHTS

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"The reduction must be one of {cls.all()}, not {key!r}")


_LOSSES = tf.GraphKeys.LOSSES
_USUAL = Reduction.SUM_BY_NONZERO_WEIGHTS


def add_loss(loss: Any, loss_collection: str | None = _LOSSES) -> None:
    if loss_collection and not tf.executing_eagerly():
        tf.add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = _LOSSES) -> list[tf.Tensor]:
    return tf.get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[tf.Tensor]:
    return tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(
    scope: str | None = None, name: str = "total_regularization_loss"
) -> tf.Tensor:
    losses = get_regularization_losses(scope)
    return tf.add_n(losses, name=name) if losses else tf.constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> tf.Tensor:
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return tf.add_n(get_losses(scope) + penalties, name=name)


def _broadcast_weights(weights: Any, values: tf.Tensor) -> tf.Tensor:
    """The weights are one number, or have the rank of the values."""
    weights = tf.convert_to_tensor(weights)
    if weights.shape.rank and values.shape.rank not in (None, weights.shape.rank):
        raise ValueError(
            f"Weights of shape {weights.shape} cannot be broadcast to values of shape "
            f"{values.shape}: they must be a scalar, or have the same rank"
        )
    return tf.broadcast_to(weights, tf.shape(values))


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    Reduction.validate(reduction)
    with tf.name_scope(scope, "weighted_loss", [losses, weights]):
        losses = tf.convert_to_tensor(losses)
        loss = tf.cast(losses, tf.float32)
        is_unweighted = isinstance(weights, (int, float)) and weights == 1
        if not is_unweighted:
            weights = _broadcast_weights(tf.cast(weights, tf.float32), loss)
            loss = tf.multiply(loss, weights)
        if reduction != Reduction.NONE:
            loss = tf.reduce_sum(loss)
        if reduction not in (Reduction.NONE, Reduction.SUM):
            if is_unweighted or reduction == Reduction.SUM_OVER_BATCH_SIZE:
                count = tf.size(losses)
            else:
                count = (
                    tf.reduce_sum(weights)
                    if reduction == Reduction.MEAN
                    else tf.count_nonzero(weights)
                )
            loss = tf.div_no_nan(loss, tf.cast(count, tf.float32), name="value")
        loss = tf.cast(loss, losses.dtype.base_dtype)
        add_loss(loss, loss_collection)
        return loss


def _floats(labels: Any, predictions: Any) -> tuple[tf.Tensor, tf.Tensor]:
    if labels is None or predictions is None:
        raise ValueError("A loss needs both labels and predictions")
    labels, predictions = tf.cast(labels, tf.float32), tf.cast(predictions, tf.float32)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(scope, "absolute_difference", [predictions, labels, weights]) as scope:
        labels, predictions = _floats(labels, predictions)
        losses = tf.abs(predictions - labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(scope, "mean_squared_error", [predictions, labels, weights]) as scope:
        labels, predictions = _floats(labels, predictions)
        losses = tf.squared_difference(predictions, labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(scope, "huber_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _floats(labels, predictions)
        error = tf.abs(predictions - labels)
        near = tf.minimum(error, delta)
        losses = 0.5 * (near * near) + delta * (error - near)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(scope, "log_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _floats(labels, predictions)
        losses = -labels * tf.log(predictions + epsilon)
        losses -= (1 - labels) * tf.log(1 - predictions + epsilon)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(scope, "hinge_loss", [logits, labels, weights]) as scope:
        labels, logits = _floats(labels, logits)
        losses = tf.nn.relu(1 - (2 * labels - 1) * logits)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
    dim: int | None = None,
) -> tf.Tensor:
    with tf.name_scope(scope, "cosine_distance_loss", [predictions, labels, weights]) as scope:
        if (axis := either(axis, dim, "axis")) is None:
            raise ValueError("cosine_distance needs an axis")
        labels, predictions = _floats(labels, predictions)
        losses = 1 - tf.reduce_sum(predictions * labels, axis, keepdims=True)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(
        scope, "sigmoid_cross_entropy_loss", [logits, multi_class_labels, weights]
    ) as scope:
        logits = tf.convert_to_tensor(logits)
        labels = tf.cast(multi_class_labels, logits.dtype)
        if label_smoothing > 0:
            labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
        losses = tf.nn.sigmoid_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(
        scope, "softmax_cross_entropy_loss", [logits, onehot_labels, weights]
    ) as scope:
        logits = tf.convert_to_tensor(logits)
        labels = tf.cast(onehot_labels, logits.dtype)
        logits.shape.assert_is_compatible_with(labels.shape)
        if label_smoothing > 0:
            classes = tf.cast(tf.shape(labels)[-1], logits.dtype)
            labels = labels * (1 - label_smoothing) + label_smoothing / classes
        losses = tf.nn.softmax_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> tf.Tensor:
    with tf.name_scope(
        scope, "sparse_softmax_cross_entropy_loss", [logits, labels, weights]
    ) as scope:
        labels, logits = tf.convert_to_tensor(labels), tf.convert_to_tensor(logits)
        # Labels and weights may come as columns.
        if (rank := logits.shape.rank) is not None:
            if labels.shape.rank == rank:
                labels = tf.squeeze(labels, [-1])
            if tf.convert_to_tensor(weights).shape.rank == rank:
                weights = tf.squeeze(weights, [-1])
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
) -> tf.Tensor:
    """Sums, over the batch, how much the errors of two elements of an example differ."""
    with tf.name_scope(scope, "mean_pairwise_squared_error", [predictions, labels, weights]):
        labels, predictions = _floats(labels, predictions)
        errors, weights = predictions - labels, tf.cast(weights, tf.float32)
        axes = tf.range(1, tf.rank(errors))
        is_present = tf.cast(tf.not_equal(_broadcast_weights(weights, errors), 0), tf.float32)
        count = tf.reduce_sum(is_present, axes, keepdims=True)
        squares = tf.reduce_sum(tf.square(errors), axes, keepdims=True)
        sums = tf.reduce_sum(errors, axes, keepdims=True)
        spread = tf.div_no_nan(squares, tf.maximum(count - 1, 0))
        spread -= tf.div_no_nan(tf.square(sums), tf.maximum(count * (count - 1), 0))
        loss = tf.reduce_sum(2 * spread * weights, name="value")
        add_loss(loss, loss_collection)
        return loss
