"""Distributions over classes."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.distributions._base import (
    NOT_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    parameters,
)


def _weighted(weights: Any, logs: Any) -> Any:
    """Their product, in which zero times an infinite logarithm is zero."""
    return weights * tf.where_v2(tf.equal(weights, 0) & tf.is_inf(logs), tf.zeros_like(logs), logs)


class _OverClasses(Distribution):
    reparameterization_type = NOT_REPARAMETERIZED
    _class_axes = 1

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        if (logits is None) == (probs is None):
            raise ValueError("Must pass probs or logits, but not both.")
        name = name or type(self).__name__
        (given,) = parameters(name, probs if logits is None else logits)
        if validate_args and logits is None:
            checks = [
                tf.assert_non_negative(given),
                tf.assert_less_equal(given, tf.ones_like(given)),
            ]
            with tf.control_dependencies(checks):
                given = tf.identity(given)
        super().__init__(name, [given], self._class_axes, dtype)
        self.logits = self._logits_for(given) if logits is None else given
        self.probs = given if logits is None else self._probs_for(given)

    def _logits_for(self, probs: Any) -> Any:
        return tf.log(probs)

    def _probs_for(self, logits: Any) -> Any:
        return op("Softmax", logits)

    def _log_probs(self) -> Any:
        """With the classes along the last axis."""
        return op("LogSoftmax", self.logits)

    def _entropy(self) -> Any:
        logs = self._log_probs()
        return -tf.reduce_sum(_weighted(tf.exp(logs), logs), -1)

    def _log_prob_of(self, one_hot: Any) -> Any:
        return tf.reduce_sum(_weighted(tf.cast(one_hot, self.logits.dtype), self._log_probs()), -1)


def _between_classes(a: _OverClasses, b: _OverClasses, name: str | None = None) -> Any:
    own, other = a._log_probs(), b._log_probs()
    return tf.reduce_sum(_weighted(tf.exp(own), own) - _weighted(tf.exp(own), other), -1)


class Bernoulli(_OverClasses):
    _class_axes = 0

    def _logits_for(self, probs: Any) -> Any:
        return tf.log(probs) - tf.log1p(-probs)

    def _probs_for(self, logits: Any) -> Any:
        return tf.sigmoid(logits)

    def _log_probs(self) -> Any:
        return tf.log_sigmoid(tf.stack([-self.logits, self.logits], -1))

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        uniform = tf.random_uniform(self._shape_for(n), dtype=self.probs.dtype, seed=seed)
        return tf.cast(uniform < self.probs, self.dtype)

    def _log_prob(self, x: Any) -> Any:
        x = tf.cast(x, self.logits.dtype)
        return self._log_prob_of(tf.stack([1 - x, x], -1))

    def _mean(self) -> Any:
        return tf.identity(self.probs)

    def _variance(self) -> Any:
        return self.probs * (1 - self.probs)

    def _mode(self) -> Any:
        return tf.cast(self.probs > 0.5, self.dtype)


class OneHotCategorical(_OverClasses):
    @property
    def event_size(self) -> Any:
        return tf.shape(self.logits)[-1]

    def _as_event(self, classes: Any) -> Any:
        return tf.one_hot(classes, self.event_size, dtype=self.dtype)

    def _sample_n(self, n: Any, seed: int | None) -> Any:
        drawn = tf.multinomial(tf.reshape(self.logits, [-1, self.event_size]), n, seed)
        shape = tf.concat([[n], self.batch_shape_tensor()], 0)
        return self._as_event(tf.reshape(tf.transpose(drawn), shape))

    def _log_prob(self, x: Any) -> Any:
        return self._log_prob_of(x)

    def _mode(self) -> Any:
        return self._as_event(tf.argmax(self.logits, -1))


class Categorical(OneHotCategorical):
    """Its events are the numbers of the classes."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.event_shape = tf.TensorShape([])

    def _as_event(self, classes: Any) -> Any:
        return tf.cast(classes, self.dtype)

    def _log_prob(self, x: Any) -> Any:
        return self._log_prob_of(tf.one_hot(tf.to_int32(x), self.event_size))

    def _cdf(self, x: Any) -> Any:
        """Of the classes below x, as in TensorFlow 1."""
        below = tf.sequence_mask(tf.to_int32(x), self.event_size, self.probs.dtype)
        return tf.reduce_sum(self.probs * below, -1)


RegisterKL(Bernoulli, Bernoulli)(_between_classes)
RegisterKL(OneHotCategorical, OneHotCategorical)(_between_classes)
