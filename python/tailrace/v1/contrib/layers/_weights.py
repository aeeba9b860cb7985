"""Initializers and regularizers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf

Regularizer = Callable[[Any], Any]


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = tf.float32,
) -> Callable[..., tf.Tensor]:
    """Unlike tf.variance_scaling_initializer, it makes up for truncation by a factor of 1.3."""
    if mode not in ("FAN_IN", "FAN_OUT", "FAN_AVG"):
        raise TypeError(f"mode must be FAN_IN, FAN_OUT or FAN_AVG, not {mode!r}")

    def initializer(shape: Any, dtype: Any = dtype, partition_info: Any = None) -> tf.Tensor:
        dims = tf.TensorShape(shape).as_list() or [1]
        window = math.prod(dims[:-2])
        fan_in, fan_out = window * dims[-2:][0], window * dims[-1]
        fan = {"FAN_IN": fan_in, "FAN_OUT": fan_out, "FAN_AVG": (fan_in + fan_out) / 2}[mode]
        if not uniform:
            return tf.truncated_normal(shape, 0.0, math.sqrt(1.3 * factor / fan), dtype, seed)
        limit = math.sqrt(3.0 * factor / fan)
        return tf.random_uniform(shape, -limit, limit, dtype, seed)

    return initializer


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = tf.float32
) -> Callable[..., tf.Tensor]:
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


def _regularizer(measure: Regularizer, scale: Any, name: str) -> Regularizer:
    if not tf.is_tensor(scale) and scale < 0:
        raise ValueError(f"The scale of a regularizer cannot be negative, but is {scale:g}")

    def penalty(weights: Any) -> tf.Tensor | None:
        if not tf.is_tensor(scale) and scale == 0:
            return None
        with tf.name_scope(name, values=[weights]) as scope:
            return tf.multiply(measure(weights), scale, name=scope)

    return penalty


def l1_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    return _regularizer(lambda w: tf.reduce_sum(tf.abs(w)), scale, scope or "l1_regularizer")


def l2_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    """`scale` times half of the sum of squares."""
    return _regularizer(tf.nn.l2_loss, scale, scope or "l2_regularizer")


def sum_regularizer(regularizer_list: Any, scope: str | None = None) -> Regularizer:
    def penalty(weights: Any) -> tf.Tensor | None:
        with tf.name_scope(scope, "sum_regularizer", [weights]) as name:
            terms = [each(weights) for each in regularizer_list if each is not None]
            terms = [term for term in terms if term is not None]
            return tf.add_n(terms, name=name) if terms else None

    return penalty


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None
) -> Regularizer:
    both = [l1_regularizer(scale_l1), l2_regularizer(scale_l2)]
    return sum_regularizer(both, scope or "l1_l2_regularizer")


def apply_regularization(regularizer: Regularizer, weights_list: Any = None) -> tf.Tensor:
    """The sum of the penalties, which also goes into GraphKeys.REGULARIZATION_LOSSES."""
    if not (weights := weights_list or tf.get_collection(tf.GraphKeys.WEIGHTS)):
        raise ValueError("There are no weights to regularize")
    with tf.name_scope("get_regularization_penalty", values=weights) as scope:
        terms = [tf.constant(0.0) if term is None else term for term in map(regularizer, weights)]
        total = tf.add_n(terms, name=scope)
    tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, total)
    return total
