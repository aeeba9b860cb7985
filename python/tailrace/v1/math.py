"""Arithmetic. Most of it is at the top level too."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import wrap
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1._ops import elementwise, reductions

__getattr__ = lazy_attributes(
    __name__,
    {
        "": " ".join(
            [
                *elementwise.__all__,
                *reductions.__all__,
                "invert_permutation divide_no_nan=div_no_nan",
            ]
        ),
        "nn": "in_top_k l2_normalize log_softmax softmax softplus softsign top_k zero_fraction",
    },
)


def _variance(x: tf.Tensor, axis: Any, keepdims: bool) -> tf.Tensor:
    return tf.reduce_mean(tf.square(tf.abs(x - tf.reduce_mean(x, axis, True))), axis, keepdims)


reduce_variance = reductions.reduction(_variance, "reduce_variance")
reduce_std = reductions.reduction(lambda *arguments: tf.sqrt(_variance(*arguments)), "reduce_std")
reduce_euclidean_norm = reductions.reduction("EuclideanNorm")
multiply_no_nan = wrap("MulNoNan")
xlogy = wrap("Xlogy")
xlog1py = wrap("Xlog1py")
xdivy = wrap("Xdivy")
nextafter = wrap("NextAfter")
erfinv = wrap("Erfinv")
ndtri = wrap("Ndtri")
bessel_i0 = wrap("BesselI0")
bessel_i0e = wrap("BesselI0e")
bessel_i1 = wrap("BesselI1")
bessel_i1e = wrap("BesselI1e")


def reciprocal_no_nan(x: Any, name: str | None = None) -> tf.Tensor:
    return tf.div_no_nan(tf.ones_like(x), x, name)


def cumulative_logsumexp(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> tf.Tensor:
    return tf.raw_ops.CumulativeLogsumexp(x, axis, exclusive, reverse, name)


def polyval(coeffs: list[Any], x: Any, name: str | None = None) -> tf.Tensor:
    """The coefficient of the highest power comes first."""
    with tf.name_scope(name, "polyval", [x, coeffs]):
        total = tf.zeros_like(x)
        for coefficient in coeffs:
            total = total * x + coefficient
        return total


def is_non_decreasing(x: Any, name: str | None = None) -> tf.Tensor:
    flat = tf.reshape(x, [-1])
    return tf.reduce_all(flat[:-1] <= flat[1:], name=name)


def is_strictly_increasing(x: Any, name: str | None = None) -> tf.Tensor:
    flat = tf.reshape(x, [-1])
    return tf.reduce_all(flat[:-1] < flat[1:], name=name)
