"""The gamma distribution, and those that are drawn from it."""

from __future__ import annotations

import hashlib
import math
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.distributions._base import Distribution, RegisterKL, parameters, positive


def _defined_where(condition: Any, mode: Any, allow_nan_stats: bool) -> Any:
    result = tf.where_v2(condition, mode, tf.constant(math.nan, mode.dtype))
    return result if allow_nan_stats else tf.check_numerics(result, "The mode is not defined")


class Gamma(Distribution):
    def __init__(
        self,
        concentration: Any,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        tensors = [positive(each, validate_args) for each in parameters(name, concentration, rate)]
        super().__init__(name, tensors)
        self.concentration, self.rate = tensors
        self.allow_nan_stats = allow_nan_stats

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        return tf.random_gamma([n], self.concentration, self.rate, self.dtype, seed)

    def _log_prob(self, x: Any) -> Any:
        a, rate = self._parameters
        return op("Xlogy", a - 1, x) - rate * x - (tf.lgamma(a) - a * tf.log(rate))

    def _cdf(self, x: Any) -> Any:
        return tf.igamma(self.concentration, self.rate * x)

    def _entropy(self) -> Any:
        a, rate = self._parameters
        return a - tf.log(rate) + tf.lgamma(a) + (1 - a) * tf.digamma(a)

    def _mean(self) -> Any:
        return self.concentration / self.rate

    def _variance(self) -> Any:
        return self.concentration / tf.square(self.rate)

    def _mode(self) -> Any:
        a, rate = self._parameters
        return _defined_where(a > 1, (a - 1) / rate, self.allow_nan_stats)


@RegisterKL(Gamma, Gamma)
def _between_gammas(p: Gamma, q: Gamma, name: str | None = None) -> Any:
    a, b = p.concentration, q.concentration
    shapes = (a - b) * tf.digamma(a) + tf.lgamma(b) - tf.lgamma(a)
    return shapes + b * tf.log(p.rate / q.rate) + a * (q.rate / p.rate - 1)


class Exponential(Gamma):
    def __init__(
        self,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Exponential",
    ) -> None:
        (rate,) = parameters(name, rate)
        super().__init__(1, rate, validate_args, allow_nan_stats, name)

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        least = np.finfo(self.dtype.as_numpy_dtype).tiny
        return (
            -tf.log(tf.random_uniform(self._shape_for(n), least, 1, self.dtype, seed)) / self.rate
        )


class Dirichlet(Distribution):
    def __init__(
        self,
        concentration: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Dirichlet",
    ) -> None:
        self.concentration = positive(parameters(name, concentration)[0], validate_args)
        super().__init__(name, [self.concentration], event_rank=1)
        self.total_concentration = tf.reduce_sum(self.concentration, -1)
        self._total = self.total_concentration[..., None]
        self.allow_nan_stats = allow_nan_stats

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        drawn = tf.random_gamma([n], self.concentration, dtype=self.dtype, seed=seed)
        return drawn / tf.reduce_sum(drawn, -1, keepdims=True)

    def _log_prob(self, x: Any) -> Any:
        a = self.concentration
        return tf.reduce_sum(op("Xlogy", a - 1, x), -1) - tf.lbeta(a)

    def _mean_log(self) -> Any:
        return tf.digamma(self.concentration) - tf.digamma(self._total)

    def _entropy(self) -> Any:
        a = self.concentration
        return tf.lbeta(a) - tf.reduce_sum((a - 1) * self._mean_log(), -1)

    def _mean(self) -> Any:
        return self.concentration / self._total

    def _variance(self) -> Any:
        return self._mean() * (1 - self._mean()) / (1 + self._total)

    def _covariance(self) -> Any:
        mean = self._mean()
        products = mean[..., None] * mean[..., None, :]
        return (tf.matrix_diag(mean) - products) / (1 + self._total[..., None])

    def _mode(self) -> Any:
        excess = self.concentration - 1
        mode = excess / tf.reduce_sum(excess, -1, keepdims=True)
        is_defined = tf.reduce_all(excess > 0, -1, keepdims=True)
        return _defined_where(is_defined, mode, self.allow_nan_stats)


@RegisterKL(Dirichlet, Dirichlet)
def _between_dirichlets(p: Dirichlet, q: Dirichlet, name: str | None = None) -> Any:
    a, b = p.concentration, q.concentration
    return tf.reduce_sum((a - b) * p._mean_log(), -1) - tf.lbeta(a) + tf.lbeta(b)


class Beta(Distribution):
    """The first of the two parts of a Dirichlet distribution."""

    def __init__(
        self,
        concentration1: Any,
        concentration0: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        given = parameters(name, concentration1, concentration0)
        super().__init__(name, [positive(each, validate_args) for each in given])
        both = self.concentration1, self.concentration0 = list(map(self._spread, self._parameters))
        self._pair = Dirichlet(tf.stack(both, -1), allow_nan_stats=allow_nan_stats)
        self.total_concentration = self._pair.total_concentration
        self._entropy = self._pair._entropy

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        # The second draw's seed is derived as TensorFlow derives it.
        digest = hashlib.md5(f"{seed}beta".encode(), usedforsecurity=False).hexdigest()
        other = None if seed is None else int(digest[:8], 16) & 0x7FFFFFFF
        first = tf.random_gamma([n], self.concentration1, dtype=self.dtype, seed=seed)
        second = tf.random_gamma([n], self.concentration0, dtype=self.dtype, seed=other)
        return first / (first + second)

    def _log_prob(self, x: Any) -> Any:
        return self._pair._log_prob(tf.stack([x, 1 - x], -1))

    def _cdf(self, x: Any) -> Any:
        x = self._spread(x)
        a, b = (each + tf.zeros_like(x) for each in self._parameters)
        return tf.betainc(a, b, x)

    def _mean(self) -> Any:
        return self._pair._mean()[..., 0]

    def _variance(self) -> Any:
        return self._pair._variance()[..., 0]

    def _mode(self) -> Any:
        return self._pair._mode()[..., 0]


@RegisterKL(Beta, Beta)
def _between_betas(p: Beta, q: Beta, name: str | None = None) -> Any:
    return _between_dirichlets(p._pair, q._pair)
