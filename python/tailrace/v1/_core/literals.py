"""Python and NumPy values as the arrays of constants, under TensorFlow's rules for dtypes."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace.v1._core import dtypes
from tailrace.v1._core.dtypes import DType, as_dtype
from tailrace.v1._core.shapes import Dimension, TensorShape

Array = np.ndarray[Any, Any]

# The kinds of NumPy dtype that Python values may have, by the kind of DType that they are to be.
_ACCEPTED = {"f": "fiub", "c": "cfiub", "i": "iub", "u": "iub", "q": "iu", "b": "b", "s": "OSU"}


def _from_python(value: Any) -> Array:
    try:
        array = np.array(value)
    except ValueError as error:
        raise ValueError(f"Cannot make a tensor of a sequence that is not rectangular: {error}")  # noqa: B904
    # NumPy's own strings lose the NULs at their ends.
    return np.array(value, object) if array.dtype.kind in "SU" else array


def _check_strings(array: Array) -> None:
    for item in array.flat:
        if item is None:
            raise ValueError("None values not supported.")
        if isinstance(item, Dimension):
            raise ValueError("Cannot make a tensor of an unknown Dimension; use tf.shape")
        if not isinstance(item, (bytes, str)):
            raise TypeError(f"Failed to convert {item!r:.200} of {type(item)} to a Tensor")


def _fits(array: Array, dtype: DType) -> bool:
    return array.size == 0 or (dtype.min <= int(array.min()) and int(array.max()) <= dtype.max)


def to_array(
    value: Any, dtype: DType | None = None, hint: DType | None = None
) -> tuple[Array, DType]:
    """NumPy values are cast to `dtype`, whereas Python ones must be of its kind.

    Without a dtype, `hint` is used if the values are of its kind and fit in it.
    """
    is_numpy = isinstance(value, (np.ndarray, np.generic)) or hasattr(value, "__array__")
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise ValueError(
                f"Cannot make a tensor of the partly known shape {value}; use tf.shape"
            )
        value, hint = value.as_list(), hint or dtypes.int32
    array = np.asarray(value) if is_numpy else _from_python(value)
    if array.dtype.kind == "O" and not (is_numpy and dtype and dtype is not dtypes.string):
        _check_strings(array)

    def suits(wanted: DType) -> bool:
        return array.size == 0 or array.dtype.kind in _ACCEPTED.get(wanted._kind, "")

    if dtype is None and hint and suits(hint) and (not hint.is_integer or _fits(array, hint)):
        dtype = hint
    if dtype is None:
        dtype = as_dtype(array.dtype)
        if not is_numpy and dtype is dtypes.float64:
            dtype = dtypes.float32
        elif not is_numpy and dtype is dtypes.int64 and _fits(array, dtypes.int32):
            dtype = dtypes.int32
    elif not suits(dtype) and not (
        is_numpy and dtype._kind not in "s-" and array.dtype.kind not in "SU"
    ):
        raise TypeError(f"Expected {dtype.name}, but got {value!r:.200} of {type(value)}")
    return array.astype(dtype.as_numpy_dtype, copy=False), dtype


def with_shape(array: Array, shape: Any) -> Array:
    """As in tf.constant: too few values are filled up with the last one."""
    dims = TensorShape(shape).as_list()
    size = TensorShape(shape).num_elements()
    if size is None or array.size > max(size, 1):
        raise ValueError(f"Cannot make a constant of shape {dims} from {array.size} values")
    if array.size == size:
        return array.reshape(dims)
    last = array.flat[-1] if array.size else b"" if array.dtype.kind == "O" else 0
    filled = np.empty(size, array.dtype)
    filled.fill(last)
    filled[: array.size] = array.ravel()[:size]
    return filled.reshape(dims)
