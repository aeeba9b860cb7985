"""Cross-entropies, CTC, and the best of a set of scores."""

from __future__ import annotations

import math
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import either
from tailrace.v1.nn._activations import is_last_axis

l2_loss = wrap("L2Loss")


def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> Any:
    return op("TopKV2", input, k, sorted=sorted, name=name)


def in_top_k(predictions: Any, targets: Any, k: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "in_top_k", [predictions, targets]):
        return op("InTopKV2", predictions, targets, k)


def _matched(labels: Any, logits: Any) -> tuple[tf.Tensor, tf.Tensor]:
    if labels is None or logits is None:
        raise ValueError("Both `labels` and `logits` must be given")
    logits = tf.convert_to_tensor(logits, name="logits")
    labels = tf.convert_to_tensor(labels, name="labels", dtype_hint=logits.dtype.base_dtype)
    if not labels.shape.is_compatible_with(logits.shape):
        raise ValueError(
            f"logits and labels must have the same shape ({logits.shape} vs {labels.shape})"
        )
    return labels, logits


def sigmoid_cross_entropy_with_logits(
    *, labels: Any = None, logits: Any = None, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "logistic_loss", [logits, labels]) as scope:
        labels, logits = _matched(labels, logits)
        # With max and abs, the gradient would be wrong at zero.
        zero = tf.zeros([], logits.dtype)
        is_positive = logits >= zero
        hinge = tf.where_v2(is_positive, logits, zero)
        tail = tf.log1p(tf.exp(tf.where_v2(is_positive, -logits, logits)))
        return tf.add(hinge - logits * labels, tail, name=scope)


def weighted_cross_entropy_with_logits(
    labels: Any = None,
    logits: Any = None,
    pos_weight: Any = None,
    name: str | None = None,
    targets: Any = None,
) -> tf.Tensor:
    with tf.name_scope(name, "logistic_loss", [logits, labels, targets]) as scope:
        labels, logits = _matched(either(labels, targets, "labels"), logits)
        weight = 1 + (pos_weight - 1) * labels
        return tf.add((1 - labels) * logits, weight * op("Softplus", -logits), name=scope)


def log_poisson_loss(
    targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "log_poisson_loss", [log_input, targets]):
        targets, log_input = _matched(targets, log_input)
        loss = tf.exp(log_input) - log_input * targets
        if not compute_full_loss:
            return loss
        stirling = targets * tf.log(targets) - targets + 0.5 * tf.log(2 * math.pi * targets)
        return loss + tf.where((targets >= 0) & (targets <= 1), tf.zeros_like(loss), stirling)


def _as_rows(x: tf.Tensor) -> tf.Tensor:
    return x if x.shape.rank == 2 else tf.reshape(x, [-1, tf.shape(x)[-1]])


def softmax_cross_entropy_with_logits_v2(
    labels: Any,
    logits: Any,
    axis: int | None = None,
    name: str | None = None,
    dim: int | None = None,
) -> tf.Tensor:
    """Gradients flow into the labels too."""
    axis = either(axis, dim, "axis")
    with tf.name_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]) as scope:
        logits = tf.convert_to_tensor(logits, name="logits")
        labels = tf.cast(labels, logits.dtype.base_dtype)
        if axis is not None and not is_last_axis(axis, logits):
            order = list(range(len(logits.shape)))
            order.append(order.pop(axis))
            logits, labels = tf.transpose(logits, order), tf.transpose(labels, order)
        rows = _as_rows(logits), _as_rows(labels)
        losses = op("SoftmaxCrossEntropyWithLogits", *rows, name=scope).loss
        if logits.shape.rank != 2:
            losses = tf.reshape(losses, tf.shape(logits)[:-1])
            losses.set_shape(logits.shape[:-1])
        return losses


def softmax_cross_entropy_with_logits(
    *,
    labels: Any = None,
    logits: Any = None,
    dim: int = -1,
    name: str | None = None,
    axis: int | None = None,
) -> tf.Tensor:
    if labels is None or logits is None:
        raise ValueError("Both `labels` and `logits` must be given")
    with tf.name_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as scope:
        labels = tf.stop_gradient(labels, name="labels_stop_gradient")
    return softmax_cross_entropy_with_logits_v2(
        labels, logits, dim if axis is None else axis, scope
    )


def sparse_softmax_cross_entropy_with_logits(
    *, labels: Any = None, logits: Any = None, name: str | None = None
) -> tf.Tensor:
    if labels is None or logits is None:
        raise ValueError("Both `labels` and `logits` must be given")
    op_type = "SparseSoftmaxCrossEntropyWithLogits"
    with tf.name_scope(name, op_type, [labels, logits]):
        labels, logits = tf.convert_to_tensor(labels), tf.convert_to_tensor(logits)
        if not labels.shape.is_compatible_with(logits.shape.with_rank_at_least(1)[:-1]):
            raise ValueError(
                f"The labels, of shape {labels.shape}, must have the shape of the logits, "
                f"{logits.shape}, without its last dimension"
            )
        if logits.shape.rank == 2:
            return op(op_type, logits, labels, name=name).loss
        losses = op(op_type, _as_rows(logits), tf.reshape(labels, [-1]), name=name).loss
        losses = tf.reshape(losses, tf.shape(labels))
        losses.set_shape(labels.shape)
        return losses


def ctc_loss(
    labels: Any,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> tf.Tensor:
    """The last class is the blank."""
    if not isinstance(labels, tf.SparseTensor):
        raise TypeError(f"The labels of ctc_loss must be a SparseTensor, not {labels!r}")
    inputs = either(inputs, logits, "inputs")
    return op(
        "CTCLoss",
        inputs if time_major else tf.transpose(inputs, [1, 0, 2]),
        labels.indices,
        labels.values,
        sequence_length,
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    ).loss


def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True, blank_index: int | None = None
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    *parts, scores = op(
        "CTCGreedyDecoder",
        inputs,
        sequence_length,
        merge_repeated=merge_repeated,
        blank_index=blank_index,
    )
    return [tf.SparseTensor(*parts)], scores


def ctc_beam_search_decoder(
    inputs: Any,
    sequence_length: Any,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    *parts, scores = op(
        "CTCBeamSearchDecoder",
        inputs,
        sequence_length,
        beam_width=beam_width,
        top_paths=top_paths,
        merge_repeated=merge_repeated,
    )
    return list(map(tf.SparseTensor, *parts)), scores


def ctc_beam_search_decoder_v2(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, False)
