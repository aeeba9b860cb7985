"""Making tensors of other things, and learning their values before a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core import dtypes, literals, messages
from tailrace.v1._core.dtypes import DType, as_dtype
from tailrace.v1._core.graph import Graph, executing_eagerly, get_default_graph
from tailrace.v1._core.operators import Operand
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.shapes import TensorShape, shape_from
from tailrace.v1._core.tensor import Tensor

__all__ = [
    "constant", "convert_to_tensor", "convert_to_tensor_or_indexed_slices",
    "convert_to_tensor_or_sparse_tensor", "get_static_value", "is_tensor", "make_ndarray",
    "make_tensor_proto", "register_tensor_conversion_function",
]  # fmt: skip

_PLAIN_TYPES = frozenset({int, float, bool, str, bytes})
_converters: list[tuple[int, Any, Callable[..., Any]]] = []


def _base(dtype: Any) -> DType | None:
    return None if dtype is None else as_dtype(dtype).base_dtype


def _constant(array: literals.Array, dtype: DType, name: str | None) -> Tensor:
    if executing_eagerly():
        return tf._core.eager.EagerTensor.of(array, dtype)
    Graph._constant_bytes += array.nbytes
    attrs = {"value": (array, dtype.as_datatype_enum), "dtype": dtype.as_datatype_enum}
    return tf._core.apply.add_node(get_default_graph(), "Const", [], attrs, name).outputs[0]


def constant(
    value: Any,
    dtype: Any = None,
    shape: Any = None,
    name: str | None = "Const",
    verify_shape: bool = False,
) -> Tensor:
    if isinstance(value, Operand) and not isinstance(value, tf._core.eager.EagerTensor):
        raise TypeError(f"A constant cannot be made of {value!r}; use tf.identity")
    array, dtype = literals.to_array(value, _base(dtype))
    if shape is not None:
        if verify_shape and TensorShape(shape) != array.shape:
            raise TypeError(f"Expected a value of shape {shape}, but got {array.shape}")
        array = literals.with_shape(array, shape)
    return _constant(array, dtype, name)


def first_tensor_in(value: Any) -> Operand | None:
    """In a list, however deep, or the value itself."""
    if isinstance(value, (Operand, tf.IndexedSlices)):
        return value  # type: ignore[return-value]
    if isinstance(value, (list, tuple)) and not _PLAIN_TYPES.issuperset(map(type, value)):
        for item in value:
            if (found := first_tensor_in(item)) is not None:
                return found
    return None


def convert_to_tensor(
    value: Any,
    dtype: Any = None,
    name: str | None = None,
    preferred_dtype: Any = None,
    dtype_hint: Any = None,
    as_ref: bool = False,
) -> Tensor:
    """A tensor as it is, a variable's value, a list of tensors stacked, or else a constant."""
    dtype = _base(dtype)
    if isinstance(value, Tensor):
        tensor = value
    elif isinstance(value, tf.Variable):
        tensor = value.handle if as_ref and not value._is_resource else value.value()
    elif isinstance(value, tf.IndexedSlices):
        tensor = value._dense(name)
    elif (first := first_tensor_in(value)) is not None:
        with name_scope(name, "packed", [first]) as scope:
            parts = [
                convert_to_tensor(item, dtype or first.dtype, str(i))
                for i, item in enumerate(value)
            ]
            tensor = tf._core.apply.op("Pack", parts, name=scope)
    else:
        for _, base_type, convert in _converters:
            if isinstance(value, base_type):
                result = convert(value, dtype=dtype, name=name, as_ref=as_ref)
                if result is not NotImplemented:
                    return result
        hint = _base(preferred_dtype or dtype_hint)
        return _constant(*literals.to_array(value, dtype, hint), name)
    if dtype is not None and tensor.dtype.base_dtype is not dtype:
        raise ValueError(
            f"Tensor conversion requested dtype {dtype.name} for a Tensor with dtype "
            f"{tensor.dtype.name}: {tensor!r}"
        )
    return tensor


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: Any = None) -> Any:
    return value if isinstance(value, tf.IndexedSlices) else convert_to_tensor(value, dtype, name)


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: Any = None) -> Any:
    if isinstance(value, (tf.SparseTensor, tf.SparseTensorValue)):
        return tf.SparseTensor.from_value(value)
    return convert_to_tensor(value, dtype, name)


def register_tensor_conversion_function(
    base_type: Any, conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    _converters.append((priority, base_type, conversion_func))
    _converters.sort(key=lambda entry: entry[0])


def is_tensor(x: Any) -> bool:
    return isinstance(x, (Operand, tf.SparseTensor, tf.IndexedSlices))


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """The value of a tensor if it is known before any run, or else None."""
    if isinstance(tensor, tf._core.eager.EagerTensor):
        return tensor.numpy()
    if isinstance(tensor, Tensor):
        return tensor._native.known_value()
    return None if is_tensor(tensor) else tensor


def static_shape_in(tensor: Tensor) -> TensorShape:
    """What is known of the shape that a vector of integers spells."""
    if isinstance(tensor, tf._core.eager.EagerTensor):
        return TensorShape([None if dim < 0 else dim for dim in tensor.numpy()])
    return shape_from(tensor._native.as_shape())


def make_tensor_proto(
    values: Any, dtype: Any = None, shape: Any = None, verify_shape: bool = False
) -> Any:
    if isinstance(values, messages.TensorProto):
        return values
    with Graph().as_default():
        return constant(values, dtype, shape, verify_shape=verify_shape).op.get_attr("value")


def make_ndarray(tensor: Any) -> literals.Array:
    """The values of a TensorProto."""
    with tf._core.scopes.eager_mode():
        serialized = tensor.SerializeToString()
        value = tf._core.apply.op("ParseTensor", serialized, out_type=tensor.dtype).numpy()
    return np.asarray(value, object if tensor.dtype == dtypes.string else None)
