"""Random tensors. With a seed, they have TensorFlow's numbers."""

from __future__ import annotations

import random
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.dtypes import as_dtype, float32
from tailrace.v1._core.graph import executing_eagerly, get_default_graph
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.tensor import Tensor
from tailrace.v1._ops.arrays import shape_tensor

__all__ = [
    "get_seed", "multinomial", "random_crop", "random_gamma", "random_normal", "random_poisson",
    "random_shuffle", "random_uniform", "set_random_seed", "truncated_normal",
]  # fmt: skip

_eager_seeds = random.Random()


def set_random_seed(seed: int | None) -> None:
    """Makes the random ops that the default graph gets from now on repeatable."""
    get_default_graph().seed = seed
    if executing_eagerly():
        _eager_seeds.seed(seed)
        tf._core.eager.context.cache_clear()  # It holds the ops' generators.


def get_seed(op_seed: int | None) -> tuple[int | None, int | None]:
    """The two seeds of a new random op."""
    graph = get_default_graph()
    if op_seed is None and graph.seed is not None and executing_eagerly():
        op_seed = _eager_seeds.randint(0, 2**31 - 1)
    reduced = None if op_seed is None else int(op_seed) % (2**31 - 1)
    return graph._native.next_seeds(reduced) or (None, None)


def seeded(op_type: str, *inputs: Any, seed: int | None, **attrs: Any) -> Any:
    """As `op`, for one that takes the attributes seed and seed2."""
    first, second = get_seed(seed)
    return op(op_type, *inputs, seed=first, seed2=second, **attrs)


def _normal(
    op_type: str, shape: Any, mean: Any, stddev: Any, dtype: Any, seed: Any, name: str
) -> Tensor:
    with name_scope(name, values=[shape, mean, stddev]) as scope:
        standard = seeded(op_type, shape_tensor(shape), dtype=dtype, seed=seed)
        return tf.add(standard * stddev, mean, scope)


def random_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    return _normal(
        "RandomStandardNormal", shape, mean, stddev, dtype, seed, name or "random_normal"
    )


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    return _normal("TruncatedNormal", shape, mean, stddev, dtype, seed, name or "truncated_normal")


def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    dtype = as_dtype(dtype)
    if maxval is None and dtype.is_integer:
        raise ValueError(f"Random numbers of {dtype.name} need a maxval")
    with name_scope(name, "random_uniform", [shape, minval, maxval]) as scope:
        low = convert_to_tensor(minval, dtype, "min")
        high = convert_to_tensor(1 if maxval is None else maxval, dtype, "max")
        if dtype.is_integer:
            return seeded("RandomUniformInt", shape_tensor(shape), low, high, seed=seed, name=scope)
        unit = seeded("RandomUniform", shape_tensor(shape), dtype=dtype, seed=seed)
        return tf.add(unit * (high - low), low, scope)


def random_shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    with name_scope(name, "RandomShuffle", [value]) as scope:
        return seeded("RandomShuffle", value, seed=seed, name=scope)


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    with name_scope(name, "random_crop", [value, size]) as scope:
        size = convert_to_tensor(size, tf.int32, "size")
        room = tf.shape(value) - size + 1
        with tf.control_dependencies([tf.assert_positive(room, message="The crop is too large")]):
            offset = (
                random_uniform(tf.shape(room), maxval=tf.int32.max, dtype=tf.int32, seed=seed)
                % room
            )
        return tf.slice(value, offset, size, scope)


def multinomial(
    logits: Any,
    num_samples: Any,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: Any = None,
) -> Tensor:
    with name_scope(name, "multinomial", [logits]):
        return seeded("Multinomial", logits, num_samples, seed=seed, output_dtype=output_dtype)


def random_gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "random_gamma", [shape, alpha, beta]):
        alpha, beta = (
            convert_to_tensor(alpha, dtype),
            convert_to_tensor(1 if beta is None else beta, dtype),
        )
        draws = seeded("RandomGamma", shape_tensor(shape), alpha + tf.zeros_like(beta), seed=seed)
        return tf.maximum(draws / beta, np.finfo(alpha.dtype.as_numpy_dtype).tiny)


def random_poisson(
    lam: Any, shape: Any, dtype: Any = float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    with name_scope(name, "random_poisson", [lam, shape]):
        return seeded(
            "RandomPoissonV2", shape_tensor(shape), convert_to_tensor(lam), dtype=dtype, seed=seed
        )
