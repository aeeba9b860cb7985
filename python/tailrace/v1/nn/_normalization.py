"""Moments, and normalising by them."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import either

lrn = wrap("LRN")
# TensorFlow raises a smaller one to this, which is the least that cuDNN takes.
_LEAST_FUSED_EPSILON = 1.001e-5


def l2_normalize(
    x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None
) -> tf.Tensor:
    with tf.name_scope(name, "l2_normalize", [x]) as scope:
        x = tf.convert_to_tensor(x, name="x")
        squares = tf.reduce_sum(tf.square(x), either(axis, dim, "axis"), keepdims=True)
        return tf.multiply(x, tf.rsqrt(tf.maximum(squares, epsilon)), name=scope)


def moments(
    x: Any,
    axes: Any,
    shift: Any = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean and the variance. `shift` has no effect on them."""
    with tf.name_scope(name, "moments", [x]):
        x = tf.convert_to_tensor(x, name="x")
        wide = tf.cast(x, tf.float32) if x.dtype.base_dtype == tf.float16 else x
        mean = tf.reduce_mean(wide, axes, keepdims=True, name="mean")
        squares = tf.squared_difference(wide, tf.stop_gradient(mean))
        variance = tf.reduce_mean(squares, axes, keepdims=True, name="variance")
        if not either(keepdims, keep_dims, "keepdims"):
            mean, variance = tf.squeeze(mean, axes), tf.squeeze(variance, axes)
        return tf.cast(mean, x.dtype.base_dtype), tf.cast(variance, x.dtype.base_dtype)


def weighted_moments(
    x: Any,
    axes: Any,
    frequency_weights: Any,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with tf.name_scope(name, "weighted_moments", [x, frequency_weights]):
        x = tf.convert_to_tensor(x, name="x")
        weights = tf.cast(frequency_weights, x.dtype.base_dtype) + tf.zeros_like(x)
        total = tf.reduce_sum(weights, axes, keepdims=True)
        mean = tf.div_no_nan(tf.reduce_sum(weights * x, axes, keepdims=True), total)
        squares = tf.reduce_sum(weights * tf.squared_difference(x, mean), axes, keepdims=True)
        variance = tf.div_no_nan(squares, total)
        if either(keepdims, keep_dims, "keepdims"):
            return mean, variance
        return tf.squeeze(mean, axes), tf.squeeze(variance, axes)


def sufficient_statistics(
    x: Any,
    axes: Any,
    shift: Any = None,
    keep_dims: bool | None = None,
    name: str | None = None,
    keepdims: bool | None = None,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, Any]:
    """The count, the sum and the sum of squares of x - shift, and the shift."""
    keep = bool(either(keepdims, keep_dims, "keepdims"))
    with tf.name_scope(name, "sufficient_statistics", [x, shift]):
        x = tf.convert_to_tensor(x, name="x")
        count = tf.reduce_prod(tf.gather(tf.shape(x), tf.constant(axes) % tf.rank(x)))
        if shift is not None:
            shift = tf.convert_to_tensor(shift, x.dtype.base_dtype, "shift")
            x = x - shift
        sums = tf.reduce_sum(x, axes, keep), tf.reduce_sum(tf.square(x), axes, keep)
        return tf.cast(count, x.dtype.base_dtype), *sums, shift


def normalize_moments(
    counts: Any, mean_ss: Any, variance_ss: Any, shift: Any, name: str | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    with tf.name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        mean = tf.divide(mean_ss, counts)
        variance = tf.divide(variance_ss, counts) - tf.square(mean)
        return mean if shift is None else tf.add(mean, shift, "mean"), variance


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    offset: Any,
    scale: Any,
    variance_epsilon: Any,
    name: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        x = tf.convert_to_tensor(x, name="x")
        factor = tf.rsqrt(variance + variance_epsilon)
        if scale is not None:
            factor *= scale
        scaled = x * tf.cast(factor, x.dtype.base_dtype)
        shift = -mean * factor if offset is None else offset - mean * factor
        return scaled + tf.cast(shift, x.dtype.base_dtype)


def batch_norm_with_global_normalization(
    t: Any,
    m: Any,
    v: Any,
    beta: Any,
    gamma: Any,
    variance_epsilon: Any,
    scale_after_normalization: bool,
    name: str | None = None,
) -> tf.Tensor:
    scale = gamma if scale_after_normalization else None
    return batch_normalization(t, m, v, beta, scale, variance_epsilon, name)


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The result, the mean, and the variance with Bessel's correction."""
    if (mean is None or variance is None) and (not is_training or exponential_avg_factor != 1):
        raise ValueError("fused_batch_norm needs a mean and a variance unless it is training")
    results = op(
        "FusedBatchNormV3",
        x,
        scale,
        offset,
        *[tf.constant([]) if each is None else each for each in (mean, variance)],
        epsilon=max(epsilon, _LEAST_FUSED_EPSILON),
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
        name=name,
    )
    return results.y, results.batch_mean, results.batch_variance
