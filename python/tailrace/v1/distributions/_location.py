"""Distributions that are a standard one, moved and stretched."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.distributions._base import Distribution, RegisterKL, parameters, positive

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class _Symmetric(Distribution):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        name = name or type(self).__name__
        self.loc, scale = parameters(name, loc, scale)
        self.scale = positive(scale, validate_args)
        super().__init__(name, [self.loc, self.scale])

    def _z(self, x: Any) -> Any:
        return (x - self.loc) / self.scale

    def _mean(self) -> Any:
        return self._spread(self.loc)

    _mode = _mean

    def _survival_function(self, x: Any) -> Any:
        return self.cdf(2 * self.loc - x)


class Normal(_Symmetric):
    def _sample_n(self, n: Any, seed: int | None) -> Any:
        standard = tf.random_normal(self._shape_for(n), dtype=self.dtype, seed=seed)
        return standard * self.scale + self.loc

    def _log_prob(self, x: Any) -> Any:
        return -0.5 * tf.square(self._z(x)) - (_LOG_ROOT_TWO_PI + tf.log(self.scale))

    def _cdf(self, x: Any) -> Any:
        return 0.5 * tf.erfc(-self._z(x) / math.sqrt(2))

    def _log_cdf(self, x: Any) -> Any:
        # Far into the tail erfc underflows, and its asymptotic series takes over.
        edge = -20.0 if self.dtype is tf.float64 else -10.0
        z = self._z(x)
        near, far = tf.maximum(z, edge), tf.minimum(z, edge)
        series = tf.log1p(-(far**-2) + 3 * far**-4 - 15 * far**-6)
        tail = -0.5 * tf.square(far) - tf.log(-far) - _LOG_ROOT_TWO_PI + series
        return tf.where(z >= edge, tf.log(0.5 * tf.erfc(-near / math.sqrt(2))), tail)

    def _log_survival_function(self, x: Any) -> Any:
        return self._log_cdf(2 * self.loc - x)

    def _quantile(self, p: Any) -> Any:
        return op("Ndtri", p) * self.scale + self.loc

    def _entropy(self) -> Any:
        return 0.5 + _LOG_ROOT_TWO_PI + tf.log(self._stddev())

    def _stddev(self) -> Any:
        return self._spread(self.scale)

    def _variance(self) -> Any:
        return tf.square(self._stddev())


@RegisterKL(Normal, Normal)
def _between_normals(a: Normal, b: Normal, name: str | None = None) -> Any:
    ratio = tf.square(a.scale) / tf.square(b.scale)
    apart = tf.squared_difference(a.loc, b.loc) / (2 * tf.square(b.scale))
    return apart + 0.5 * (ratio - 1 - tf.log(ratio))


class MultivariateNormalDiag(Distribution):
    """Independent normals along the last axis."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        if loc is None and scale_diag is None:
            raise ValueError("Give loc or scale_diag, from which the size is known")
        unscaled = float(scale_identity_multiplier is None)
        loc = tf.zeros_like(scale_diag) if loc is None else loc
        self.loc, scale = parameters(name, loc, unscaled if scale_diag is None else scale_diag)
        if scale_identity_multiplier is not None:
            scale += tf.convert_to_tensor(scale_identity_multiplier, scale.dtype)[..., None]
        self._each = Normal(self.loc, scale, validate_args)
        super().__init__(name, [self.loc, scale], event_rank=1)
        self._mean = self._mode = self._each._mean
        self._variance = self._each._variance

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        return self._each._sample_n(n, seed)

    def _log_prob(self, x: Any) -> Any:
        return tf.reduce_sum(self._each._log_prob(x), -1)

    def _entropy(self) -> Any:
        return tf.reduce_sum(self._each._entropy(), -1)

    def _covariance(self) -> Any:
        return tf.matrix_diag(self._variance())


@RegisterKL(MultivariateNormalDiag, MultivariateNormalDiag)
def _between_diagonals(a: Any, b: Any, name: str | None = None) -> Any:
    return tf.reduce_sum(_between_normals(a._each, b._each), -1)


class Laplace(_Symmetric):
    def _sample_n(self, n: Any, seed: int | None) -> Any:
        least = np.finfo(self.dtype.as_numpy_dtype).epsneg - 1
        u = tf.random_uniform(self._shape_for(n), least, 1, self.dtype, seed)
        return self.loc - self.scale * tf.sign(u) * tf.log1p(-tf.abs(u))

    def _log_prob(self, x: Any) -> Any:
        return -tf.abs(self._z(x)) - tf.log(2 * self.scale)

    def _cdf(self, x: Any) -> Any:
        z = self._z(x)
        tail = 0.5 * tf.exp(-tf.abs(z))
        return tf.where(z < 0, tail, 1 - tail)

    def _entropy(self) -> Any:
        return self._spread(1 + tf.log(2 * self.scale))

    def _variance(self) -> Any:
        return self._spread(2 * tf.square(self.scale))


class Uniform(Distribution):
    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        self.low, self.high = parameters(name, low, high)
        self._width = positive(self.high - self.low, validate_args)
        super().__init__(name, [self.low, self.high])

    def range(self, name: str | None = None) -> Any:
        return self._width

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        return self._quantile(tf.random_uniform(self._shape_for(n), dtype=self.dtype, seed=seed))

    def _prob(self, x: Any) -> Any:
        return tf.cast((x >= self.low) & (x < self.high), self.dtype) / self._width

    def _log_prob(self, x: Any) -> Any:
        return tf.log(self._prob(x))

    def _cdf(self, x: Any) -> Any:
        return tf.clip_by_value((x - self.low) / self._width, 0, 1)

    def _quantile(self, p: Any) -> Any:
        return self.low + self._width * p

    def _entropy(self) -> Any:
        return tf.log(self._width)

    def _mean(self) -> Any:
        return (self.low + self.high) / 2

    def _variance(self) -> Any:
        return tf.square(self._width) / 12
