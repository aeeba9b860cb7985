"""The three functions by which a dataset runs a Python generator."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1.data._structure import TensorSpec, Traced, flatten, flatten_like


def _array_for(value: Any, spec: TensorSpec) -> Any:
    try:
        array = np.asarray(value, spec.dtype.as_numpy_dtype)
    except (TypeError, ValueError) as error:
        message = f"`generator` yielded {value!r:.200}, which is not of type {spec.dtype.name}"
        raise TypeError(message) from error
    if not spec.shape.is_compatible_with(array.shape):
        raise TypeError(f"`generator` yielded shape {array.shape} where {spec.shape} was expected")
    return array


def functions_for(
    generator: Callable[..., Any], spec: Any, args: Sequence[Any]
) -> dict[str, Traced]:
    parts = flatten(spec)
    if any(type(part) is not TensorSpec for part in parts):
        raise TypeError(f"A generator can yield only dense tensors, and not {spec}")
    tensors = [tf.convert_to_tensor(arg) for arg in args]
    passes: dict[int, Iterator[Any]] = {}
    numbers = itertools.count()

    def begin(*values: Any) -> np.int64:
        number = next(numbers)
        passes[number] = iter(generator(*values))
        return np.int64(number)

    def advance(number: np.int64) -> list[Any]:
        try:
            element = next(passes[int(number)])
        except StopIteration:
            raise tf.errors.OutOfRangeError(None, None, "End of sequence") from None
        return list(map(_array_for, flatten_like(spec, element), parts))

    def finish(number: np.int64) -> np.int64:
        passes.pop(int(number), None)
        return number

    dtypes = [part.dtype for part in parts]
    state = TensorSpec(None, tf.int64)
    return {
        "init_func": Traced(lambda: tf.py_func(begin, tensors, tf.int64), ()),
        "next_func": Traced(lambda number: tf.py_func(advance, [number], dtypes), state),
        "finalize_func": Traced(lambda number: tf.py_func(finish, [number], tf.int64), state),
    }
