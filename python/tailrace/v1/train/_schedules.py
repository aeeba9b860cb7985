"""Learning rates that change with the step. Under eager execution, each gives a function."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import tailrace.v1 as tf


def _in_scope(name: str, build: Callable[[], Any], values: Sequence[Any]) -> Any:
    def rate() -> tf.Tensor:
        with tf.name_scope(name, values=values) as scope:
            return tf.identity(build(), scope)

    return rate if tf.executing_eagerly() else rate()


def _schedule(name: str, formula: Callable[..., Any], rate: Any, step: Any, *others: Any) -> Any:
    """Calls `formula` with the arguments that follow it, as tensors of the rate's dtype."""
    if step is None:
        raise ValueError(f"{name} needs a global_step")

    def build() -> Any:
        first = tf.convert_to_tensor(rate, name="learning_rate")
        rest = [tf.convert_to_tensor(each, dtype_hint=first.dtype) for each in (step, *others)]
        return formula(first, *[tf.cast(each, first.dtype) for each in rest])

    return _in_scope(name, build, [rate, step, *others])


def _by_periods(formula: Callable[[Any, Any, Any], Any], usual_name: str) -> Callable[..., Any]:
    def schedule(
        learning_rate: Any,
        global_step: Any,
        decay_steps: Any,
        decay_rate: Any,
        staircase: bool = False,
        name: str | None = None,
    ) -> Any:
        def decayed(rate: Any, step: Any, steps: Any, decay: Any) -> Any:
            return formula(rate, decay, tf.floor(step / steps) if staircase else step / steps)

        return _schedule(
            name or usual_name, decayed, learning_rate, global_step, decay_steps, decay_rate
        )

    return schedule


exponential_decay = _by_periods(lambda rate, decay, n: rate * decay**n, "ExponentialDecay")
natural_exp_decay = _by_periods(
    lambda rate, decay, n: rate * tf.exp(-decay) ** n, "NaturalExpDecay"
)
inverse_time_decay = _by_periods(lambda rate, decay, n: rate / (1 + decay * n), "InverseTimeDecay")


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Any:
    """values[i] while x is at most boundaries[i], and the last value after that."""
    if len(boundaries) != len(values) - 1:
        raise ValueError("The length of boundaries should be 1 less than the length of values")

    def build() -> tf.Tensor:
        step = tf.convert_to_tensor(x)
        bounds = [tf.convert_to_tensor(each, dtype_hint=step.dtype) for each in boundaries]
        passed = [tf.to_int32(step > tf.cast(each, step.dtype)) for each in bounds]
        return tf.gather(tf.stack(list(values)), sum(passed))

    return _in_scope(name or "PiecewiseConstant", build, [x])


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    def decayed(rate: Any, step: Any, steps: Any, end: Any, power: Any) -> Any:
        if cycle:
            steps *= tf.maximum(tf.ceil(step / steps), 1)
        return (rate - end) * (1 - tf.minimum(step, steps) / steps) ** power + end

    settings = decay_steps, end_learning_rate, power
    return _schedule(name or "PolynomialDecay", decayed, learning_rate, global_step, *settings)


def _half_cosine(fraction: Any) -> Any:
    return 0.5 * (1 + tf.cos(math.pi * fraction))


def cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    def decayed(rate: Any, step: Any, steps: Any, least: Any) -> Any:
        return rate * ((1 - least) * _half_cosine(tf.minimum(step, steps) / steps) + least)

    return _schedule(name or "CosineDecay", decayed, learning_rate, global_step, decay_steps, alpha)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    def decayed(rate: Any, step: Any, steps: Any, longer: Any, lower: Any, least: Any) -> Any:
        time, is_even = step / steps, tf.equal(longer, 1)
        # The lengths of the periods are a geometric series.
        restarts = tf.floor(
            tf.where(is_even, time, tf.log(1 - time * (1 - longer)) / tf.log(longer))
        )
        start = tf.where(is_even, restarts, (1 - longer**restarts) / (1 - longer))
        cosine = lower**restarts * _half_cosine((time - start) / longer**restarts)
        return rate * ((1 - least) * cosine + least)

    settings = first_decay_steps, t_mul, m_mul, alpha
    return _schedule(name or "SGDRDecay", decayed, learning_rate, global_step, *settings)


def _linear_cosine(rate: Any, step: Any, steps: Any, periods: Any, alpha: Any, beta: Any) -> Any:
    done = tf.minimum(step, steps) / steps
    return rate * ((alpha + 1 - done) * _half_cosine(2 * periods * done) + beta)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    settings = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    return _schedule(name or "LinearCosineDecay", _linear_cosine, *settings)


def noisy_linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    initial_variance: Any = 1.0,
    variance_decay: Any = 0.55,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    def decayed(rate: Any, step: Any, steps: Any, variance: Any, decay: Any) -> Any:
        deviation = tf.sqrt(variance / (1 + tf.minimum(step, steps)) ** decay)
        noise = tf.random_normal([], stddev=deviation, dtype=rate.dtype)
        return _linear_cosine(rate, step, steps, num_periods, alpha + noise, beta)

    settings = learning_rate, global_step, decay_steps, initial_variance, variance_decay
    return _schedule(name or "NoisyLinearCosineDecay", decayed, *settings)
