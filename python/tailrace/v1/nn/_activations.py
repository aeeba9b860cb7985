"""Activations, biases and dropout."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import either

relu = wrap("Relu")
relu6 = wrap("Relu6")
elu = wrap("Elu")
selu = wrap("Selu")
softplus = wrap("Softplus")
softsign = wrap("Softsign")


def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "LeakyRelu", [features, alpha]) as scope:
        features = tf.convert_to_tensor(features, name="features")
        if features.dtype.is_integer:
            features = tf.cast(features, tf.float32)
        if tf.is_tensor(alpha):
            return tf.maximum(alpha * features, features, name=scope)
        return op("LeakyRelu", features, alpha=float(alpha), name=scope)


def crelu(features: Any, name: str | None = None, axis: int = -1) -> tf.Tensor:
    with tf.name_scope(name, "CRelu", [features]) as scope:
        features = tf.convert_to_tensor(features, name="features")
        return relu(tf.concat([features, -features], axis, name=scope))


def swish(features: Any, beta: Any = 1.0, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "swish", [features]):
        features = tf.convert_to_tensor(features, name="features")
        return features * tf.sigmoid(beta * features)


def gelu(features: Any, approximate: bool = False, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "Gelu", [features]):
        x = tf.convert_to_tensor(features, name="features")
        if approximate:
            return 0.5 * x * (1.0 + tf.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
        return 0.5 * x * tf.erfc(x * -math.sqrt(0.5))


def swap_with_last(x: tf.Tensor, axis: Any, name: str = "transpose") -> tf.Tensor:
    rank: Any = tf.rank(x) if x.shape.rank is None else x.shape.rank
    if isinstance(axis, int) and isinstance(rank, int) and not -rank <= axis < rank:
        raise ValueError(f"The axis {axis} is not one of a tensor of shape {x.shape}")
    axes, axis = tf.range(rank), axis % rank
    order = tf.where_v2(tf.equal(axes, axis), rank - 1, axes)
    return tf.transpose(x, tf.where_v2(tf.equal(axes, rank - 1), axis, order), name)


def is_last_axis(axis: Any, x: tf.Tensor) -> bool:
    return axis is None or (not tf.is_tensor(axis) and axis in (-1, (x.shape.rank or 0) - 1))


def _along(op_type: str, logits: Any, axis: Any, name: str | None) -> tf.Tensor:
    logits = tf.convert_to_tensor(logits)
    if is_last_axis(axis, logits):
        return op(op_type, logits, name=name)
    result = swap_with_last(op(op_type, swap_with_last(logits, axis)), axis, name or "transpose")
    result.set_shape(logits.shape)
    return result


def softmax(logits: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> tf.Tensor:
    return _along("Softmax", logits, either(axis, dim, "axis"), name)


def log_softmax(
    logits: Any, axis: Any = None, name: str | None = None, dim: Any = None
) -> tf.Tensor:
    return _along("LogSoftmax", logits, either(axis, dim, "axis"), name)


def bias_add(
    value: Any, bias: Any, data_format: str | None = None, name: str | None = None
) -> tf.Tensor:
    layout = "NCHW" if data_format and data_format.startswith("NC") else "NHWC"
    return op("BiasAdd", value, bias, data_format=layout, name=name)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return bias_add(tf.matmul(x, weights), biases, name=scope)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return relu(bias_add(tf.matmul(x, weights), biases), name=scope)


def zero_fraction(value: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "zero_fraction", [value]):
        size = tf.size(value, out_type=tf.int64)
        zeros = size - tf.count_nonzero(value)
        return tf.identity(tf.cast(zeros, tf.float32) / tf.cast(size, tf.float32), "fraction")


def _mask_shape(x: tf.Tensor, noise_shape: Any) -> Any:
    if noise_shape is None:
        return tf.shape(x)
    if tf.is_tensor(noise_shape):
        return noise_shape
    dims = noise_shape.as_list() if isinstance(noise_shape, tf.TensorShape) else noise_shape
    return [tf.shape(x)[axis] if dim is None else dim for axis, dim in enumerate(dims)]


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> tf.Tensor:
    """Zeroes elements at the given rate, and scales the others up to keep the mean."""
    rate = either(rate, None if keep_prob is None else 1.0 - keep_prob, "rate")
    if rate is None:
        raise ValueError("dropout needs a `rate` or a `keep_prob`")
    is_number = isinstance(rate, numbers.Real)
    if is_number and not 0 <= rate < 1:
        raise ValueError(f"The rate of dropout must be in [0, 1), but is {rate:g}")
    with tf.name_scope(name, "dropout", [x]):
        x = tf.convert_to_tensor(x, name="x")
        if not x.dtype.is_floating:
            raise ValueError(f"dropout needs a floating-point tensor, not one of {x.dtype.name}")
        if is_number and rate == 0:
            tf.get_seed(seed)  # So that the rate has no bearing on the seeds of later ops.
            return x
        if is_number:
            scaled = tf.multiply(x, 1 / (1 - rate))
        else:
            rate = tf.convert_to_tensor(rate, x.dtype, "rate")
            scaled = tf.realdiv(x, 1 - rate)
        draws = tf.random_uniform(_mask_shape(x, noise_shape), dtype=x.dtype, seed=seed)
        kept = tf.where_v2(draws >= rate, scaled, tf.zeros([], x.dtype))
        kept.set_shape(x.shape)
        return kept


def choose(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """As tf.cond, but builds only one branch if the condition is known already."""
    known = tf.get_static_value(condition)
    if known is None and condition is not None:
        return tf.cond(tf.convert_to_tensor(condition), if_true, if_false)
    return if_true() if known else if_false()
