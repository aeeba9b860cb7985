"""Making a step of training. The loop `train` is absent."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.contrib.layers._training import multiply_gradients

__getattr__ = lazy_attributes(__name__)
_THE_GRAPHS = 0


def _clipped(gradient: Any, max_norm: Any) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        values = tf.clip_by_norm(gradient.values, max_norm)
        return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
    return None if gradient is None else tf.clip_by_norm(gradient, max_norm)


def clip_gradient_norms(gradients_to_variables: Any, max_norm: Any) -> list[Any]:
    return [(_clipped(g, max_norm), v) for g, v in gradients_to_variables]


def create_train_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = _THE_GRAPHS,
    update_ops: Any = None,
    variables_to_train: Any = None,
    clip_gradient_norm: float = 0,
    *,
    gradient_multipliers: Any = None,
    check_numerics: bool = True,
) -> tf.Tensor:
    """A tensor with the loss, whose run makes a step. It runs GraphKeys.UPDATE_OPS too."""
    if global_step is _THE_GRAPHS:
        global_step = tf.train.get_or_create_global_step()
    updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS) if update_ops is None else update_ops
    with tf.control_dependencies(list(updates)):
        loss = tf.identity(total_loss)
    pairs = optimizer.compute_gradients(loss, variables_to_train)
    pairs = multiply_gradients(pairs, gradient_multipliers or {})
    if clip_gradient_norm > 0:
        pairs = clip_gradient_norms(pairs, clip_gradient_norm)
    applied = optimizer.apply_gradients(pairs, global_step)
    with tf.name_scope("train_op"):
        if check_numerics:
            loss = tf.check_numerics(loss, "LossTensor is inf or nan")
        with tf.control_dependencies([applied]):
            step = tf.identity(loss, "control_dependency")
    tf.add_to_collection(tf.GraphKeys.TRAIN_OP, step)
    return step
