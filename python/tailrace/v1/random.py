"""Random tensors."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1._ops.arrays import shape_tensor

__getattr__ = lazy_attributes(
    __name__,
    {
        "": (
            "gamma=random_gamma get_seed multinomial normal=random_normal poisson=random_poisson "
            "set_random_seed set_seed=set_random_seed shuffle=random_shuffle truncated_normal "
            "uniform=random_uniform"
        ),
        "nn": "all_candidate_sampler log_uniform_candidate_sampler uniform_candidate_sampler",
    },
)


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> tf.Tensor:
    return tf.multinomial(logits, num_samples, seed, name or "categorical", dtype)


def stateless_uniform(
    shape: Any,
    seed: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = tf.float32,
    name: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(name, "stateless_random_uniform", [shape, seed]):
        low, high = (
            tf.convert_to_tensor(each, dtype) for each in (minval, 1 if maxval is None else maxval)
        )
        if low.dtype.is_integer:
            return op("StatelessRandomUniformInt", shape_tensor(shape), seed, low, high)
        return (
            op("StatelessRandomUniform", shape_tensor(shape), seed, dtype=dtype) * (high - low)
            + low
        )


def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = tf.float32,
    name: str | None = None,
) -> tf.Tensor:
    return tf.add(
        op("StatelessRandomNormal", shape_tensor(shape), seed, dtype=dtype) * stddev, mean, name
    )


def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = tf.float32,
    name: str | None = None,
) -> tf.Tensor:
    return tf.add(
        op("StatelessTruncatedNormal", shape_tensor(shape), seed, dtype=dtype) * stddev, mean, name
    )


def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = tf.int64, name: str | None = None
) -> tf.Tensor:
    return op("StatelessMultinomial", logits, num_samples, seed, output_dtype=dtype, name=name)
