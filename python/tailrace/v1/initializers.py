"""Functions of a shape and a dtype that give a variable's first value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import eager
from tailrace.v1._core.dtypes import DType, as_dtype, float32
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1._core.shapes import TensorShape
from tailrace.v1._core.tensor import Tensor

__getattr__ = lazy_attributes(
    __name__,
    {
        "": "global_variables=global_variables_initializer variables=variables_initializer "
        "local_variables=local_variables_initializer tables_initializer"
    },
)

# In the order of the engine's numbers for them.
_MODES = ("fan_in", "fan_out", "fan_avg")
_DISTRIBUTIONS = ("uniform", "truncated_normal", "untruncated_normal")


class Initializer:
    dtype: Any = float32

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        return self._build(shape, as_dtype(dtype or self.dtype).base_dtype)

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Initializer:
        return cls(**config)


def _from_engine(
    make: Callable[..., Any], shape: Any, dtype: DType, seed: Any, *settings: Any
) -> Tensor:
    graph = tf.get_default_graph()
    if is_eager := tf.executing_eagerly():
        graph = tf.Graph()
        graph.seed, seed = tf.get_seed(seed)
    dims = TensorShape(shape).as_list()
    value = graph._tensor(make(graph._native, dims, dtype.as_datatype_enum, seed, *settings))
    return eager.evaluate([value], {})[0] if is_eager else value


class zeros(Initializer):
    def __init__(self, dtype: Any = float32) -> None:
        self.dtype = dtype

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return tf.zeros(shape, dtype)


class ones(zeros):
    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return tf.ones(shape, dtype)


class constant(Initializer):
    def __init__(self, value: Any = 0, dtype: Any = float32, verify_shape: bool = False) -> None:
        if tf.is_tensor(value):
            raise TypeError(f"A constant initializer takes numbers, not {value!r}")
        self.value, self.dtype, self.verify_shape = value, dtype, verify_shape

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        if np.ndim(self.value) == 0 and len(shape) > 1:
            return tf.fill(shape, tf.constant(self.value, dtype))
        return tf.constant(self.value, dtype, shape, verify_shape=self.verify_shape)


class random_uniform(Initializer):
    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: Any = None, dtype: Any = float32
    ) -> None:
        self.minval, self.maxval, self.seed, self.dtype = minval, maxval, seed, dtype

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return tf.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class random_normal(Initializer):
    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: Any = None, dtype: Any = float32
    ) -> None:
        self.mean, self.stddev, self.seed, self.dtype = mean, stddev, seed, dtype

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return tf.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class truncated_normal(random_normal):
    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return tf.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class variance_scaling(Initializer):
    """Values of variance `scale` divided by the number of a unit's inputs or outputs."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: Any = None,
        dtype: Any = float32,
    ) -> None:
        distribution = (
            "truncated_normal" if distribution.lower() == "normal" else distribution.lower()
        )
        if mode.lower() not in _MODES or distribution not in _DISTRIBUTIONS:
            raise ValueError(
                f"mode must be among {_MODES}, and distribution among {_DISTRIBUTIONS}"
            )
        self.scale, self.mode, self.distribution = scale, mode.lower(), distribution
        self.seed, self.dtype = seed, dtype

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        settings = self.scale, _MODES.index(self.mode), _DISTRIBUTIONS.index(self.distribution)
        return _from_engine(_native.variance_scaling, shape, dtype, self.seed, *settings)


class glorot_uniform(variance_scaling):
    def __init__(self, seed: Any = None, dtype: Any = float32) -> None:
        super().__init__(1, "fan_avg", "uniform", seed, dtype)


class glorot_normal(variance_scaling):
    def __init__(self, seed: Any = None, dtype: Any = float32) -> None:
        super().__init__(1, "fan_avg", "truncated_normal", seed, dtype)


def he_uniform(seed: Any = None) -> Initializer:
    return variance_scaling(2, "fan_in", "uniform", seed)


def he_normal(seed: Any = None) -> Initializer:
    return variance_scaling(2, "fan_in", "truncated_normal", seed)


def lecun_uniform(seed: Any = None) -> Initializer:
    return variance_scaling(1, "fan_in", "uniform", seed)


def lecun_normal(seed: Any = None) -> Initializer:
    return variance_scaling(1, "fan_in", "truncated_normal", seed)


class uniform_unit_scaling(Initializer):
    def __init__(self, factor: float = 1.0, seed: Any = None, dtype: Any = float32) -> None:
        self.factor, self.seed, self.dtype = factor, seed, dtype

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        limit = float(np.sqrt(3 / max(np.prod(shape[:-1]), 1)) * self.factor)
        return tf.random_uniform(shape, -limit, limit, dtype, self.seed)


class orthogonal(Initializer):
    def __init__(self, gain: float = 1.0, seed: Any = None, dtype: Any = float32) -> None:
        self.gain, self.seed, self.dtype = gain, seed, dtype

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return _from_engine(_native.orthogonal, shape, dtype, self.seed, self.gain)


class identity(Initializer):
    def __init__(self, gain: float = 1.0, dtype: Any = float32) -> None:
        self.gain, self.dtype = gain, dtype

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        rows, columns = shape
        return self.gain * tf.eye(rows, columns, dtype=dtype)
