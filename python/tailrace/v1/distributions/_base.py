"""What all distributions share."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._ops.arrays import shape_tensor

FULLY_REPARAMETERIZED = "FULLY_REPARAMETERIZED"
NOT_REPARAMETERIZED = "NOT_REPARAMETERIZED"


def parameters(name: str, *values: Any) -> list[Any]:
    """As tensors of one floating dtype."""
    dtype = next((each.dtype.base_dtype for each in values if tf.is_tensor(each)), None)
    with tf.name_scope(name, values=values):
        first = tf.convert_to_tensor(values[0], dtype)
        if not first.dtype.is_floating:
            raise TypeError(f"The parameters of {name} must be floats, not {first.dtype.name}")
        return [tf.identity(tf.convert_to_tensor(each, first.dtype.base_dtype)) for each in values]


def positive(value: Any, is_checked: bool) -> Any:
    if not is_checked:
        return value
    with tf.control_dependencies([tf.assert_positive(value)]):
        return tf.identity(value)


def _method(name: str) -> Callable[..., Any]:
    """The public method that calls a subclass's private one, in a name scope."""

    def method(self: Distribution, value: Any = None, name: str = name, _own: str = name) -> Any:
        if not hasattr(self, f"_{_own}"):
            raise NotImplementedError(f"{type(self).__name__} has no {_own}")
        with tf.name_scope(f"{self.name}/{name}", values=[value, *self._parameters]):
            given = [] if value is None else [tf.convert_to_tensor(value, dtype_hint=self.dtype)]
            return getattr(self, f"_{_own}")(*given)

    return method


class Distribution:
    """A batch of distributions, one for each element of the broadcast parameters.

    The last `event_rank` axes of those belong to one distribution.
    """

    reparameterization_type = FULLY_REPARAMETERIZED

    def __init__(self, name: str, tensors: list[Any], event_rank: int = 0, dtype: Any = None):
        self.name = name
        self.dtype = tf.as_dtype(dtype or tensors[0].dtype)
        self._parameters, self._event_rank = tensors, event_rank
        shape = functools.reduce(tf.broadcast_static_shape, [each.shape for each in tensors])
        self.batch_shape = shape[:-1] if event_rank else shape
        self.event_shape = shape[-1:] if event_rank else tf.TensorShape([])

    def _full_shape(self) -> Any:
        return functools.reduce(tf.broadcast_dynamic_shape, map(tf.shape, self._parameters))

    def _spread(self, value: Any) -> Any:
        """A statistic that leaves out a parameter, for the whole batch."""
        return value + tf.zeros(self._full_shape(), value.dtype)

    def _shape_for(self, count: Any) -> Any:
        return tf.concat([[count], self._full_shape()], 0)

    def batch_shape_tensor(self, name: str | None = None) -> Any:
        return self._full_shape()[:-1] if self._event_rank else self._full_shape()

    def event_shape_tensor(self, name: str | None = None) -> Any:
        return self._full_shape()[-1:] if self.event_shape.rank != 0 else tf.constant([], tf.int32)

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Any:
        with tf.name_scope(f"{self.name}/{name}", values=self._parameters):
            dims = tf.to_int32(shape_tensor(sample_shape))
            drawn = self._sample_n(tf.reduce_prod(dims), seed)
            samples = tf.reshape(drawn, tf.concat([dims, tf.shape(drawn)[1:]], 0))
            if (known := tf.get_static_value(dims)) is not None:
                each = self.batch_shape.concatenate(self.event_shape)
                samples.set_shape(tf.TensorShape(known).concatenate(each))
            return samples

    log_prob, prob = _method("log_prob"), _method("prob")
    cdf, log_cdf, quantile = _method("cdf"), _method("log_cdf"), _method("quantile")
    survival_function = _method("survival_function")
    log_survival_function = _method("log_survival_function")
    mean, mode, entropy = _method("mean"), _method("mode"), _method("entropy")
    variance, stddev = _method("variance"), _method("stddev")
    covariance = _method("covariance")

    def kl_divergence(self, other: Distribution, name: str | None = None) -> Any:
        return kl_divergence(self, other, name=name)

    def cross_entropy(self, other: Distribution, name: str | None = None) -> Any:
        return self.entropy() + kl_divergence(self, other, name=name)

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no sample")

    def _prob(self, x: Any) -> Any:
        return tf.exp(self.log_prob(x))

    def _log_cdf(self, x: Any) -> Any:
        return tf.log(self.cdf(x))

    def _survival_function(self, x: Any) -> Any:
        return 1 - self.cdf(x)

    def _log_survival_function(self, x: Any) -> Any:
        return tf.log(self.survival_function(x))

    def _stddev(self) -> Any:
        return tf.sqrt(self.variance())

    def __repr__(self) -> str:
        shapes = f"batch_shape={self.batch_shape} event_shape={self.event_shape}"
        return f"<tf.distributions.{type(self).__name__} {shapes} dtype={self.dtype.name}>"


_Divergence = Callable[..., Any]
_divergences: dict[tuple[type, type], _Divergence] = {}


def RegisterKL(dist_cls_a: type, dist_cls_b: type) -> Callable[[_Divergence], _Divergence]:
    """Decorates a function of two distributions and a name."""

    def register(function: _Divergence) -> _Divergence:
        _divergences[dist_cls_a, dist_cls_b] = function
        return function

    return register


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> Any:
    a, b = type(distribution_a), type(distribution_b)
    for pair in itertools.product(a.__mro__, b.__mro__):
        if pair in _divergences:
            with tf.name_scope(name, "KullbackLeibler"):
                divergence = _divergences[pair](distribution_a, distribution_b, name=name)
                return divergence if allow_nan_stats else tf.check_numerics(divergence, "KL")
    raise NotImplementedError(f"No KL divergence is registered from {a.__name__} to {b.__name__}")
