"""Nodes that call Python. They run only in the process that made them."""

from __future__ import annotations

import itertools
import traceback
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace import errors
from tailrace.v1._core import literals
from tailrace.v1._core.apply import op
from tailrace.v1._core.dtypes import BY_NUMBER
from tailrace.v1._core.eager import EagerTensor
from tailrace.v1._core.graph import executing_eagerly
from tailrace.v1._core.scopes import eager_mode, graph_of

__all__ = ["numpy_function", "py_func", "py_function"]

_CODES: dict[Any, type[errors.OpError]] = {
    StopIteration: errors.OutOfRangeError,
    (ValueError, TypeError): errors.InvalidArgumentError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
}

# By token. Each is kept alive by the graph that has its node.
_functions: weakref.WeakValueDictionary[str, Callable[..., Any]] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def _checked(result: Any, number: int) -> literals.Array:
    dtype = BY_NUMBER[number]
    # As in TensorFlow, the dtype must be right already, and a Python float is a float64.
    array, found = literals.to_array(result if dtype is tf.string else np.asarray(result))
    if found is not dtype and array.size > 0:
        raise ValueError(
            f"the Python function returned {found.name}, but is to return {dtype.name}"
        )
    return array


def dispatch(token: str, arguments: list[Any], dtypes: list[int]) -> list[literals.Array]:
    """What the engine calls."""
    try:
        if token not in _functions:
            raise ValueError(f"the Python function {token} was not made in this process")
        result = _functions[token](*arguments)
        is_several = isinstance(result, (list, tuple)) and (len(dtypes) > 1 or len(result) == 1)
        results = list(result) if is_several else [result] * len(dtypes[:1])
        if dtypes and len(results) != len(dtypes):
            raise ValueError(
                f"the Python function returned {len(results)} values, not {len(dtypes)}"
            )
        return list(map(_checked, results, dtypes))
    except errors.OpError:
        raise
    except Exception as error:
        kind = next(
            (k for types, k in _CODES.items() if isinstance(error, types)), errors.UnknownError
        )
        raise kind(
            None, None, f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
        ) from None


def py_func(
    func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """Calls `func` with NumPy arrays when the node runs."""

    def function(*arguments: Any) -> Any:
        return func(*arguments)

    _functions[token := f"pyfunc_{next(_numbers)}"] = function
    if not executing_eagerly():
        graph_of(inp)._root()._kept.append(function)
    is_list = isinstance(Tout, (list, tuple))
    with tf.name_scope(name, "PyFunc", inp) as scope:
        # A step that reads a variable holds a lock, under which the function must not run.
        copies = [op("DeepCopy", each) for each in inp]
        dtypes = Tout if is_list else [Tout]
        results = op(
            "PyFunc" if stateful else "PyFuncStateless",
            copies,
            token=token,
            Tout=dtypes,
            name=scope,
        )
        if not results:
            return None if executing_eagerly() else graph_of(inp).get_operation_by_name(scope[:-1])
    return results if is_list else results[0]


def numpy_function(func: Callable[..., Any], inp: Any, Tout: Any, name: str | None = None) -> Any:
    return py_func(func, inp, Tout, name=name)


def _eager_call(
    func: Callable[..., Any], inputs: list[tf.Tensor], dtypes: list[Any], name: str
) -> Any:
    input_dtypes = [each.dtype.base_dtype for each in inputs]

    def eagerly(*arrays: Any) -> list[Any]:
        with eager_mode():
            return list(map(np.asarray, func(*map(EagerTensor.of, arrays, input_dtypes))))

    return py_func(eagerly, inputs, dtypes, name=name)


def py_function(func: Callable[..., Any], inp: Any, Tout: Any, name: str | None = None) -> Any:
    """Calls `func` with eager tensors when the node runs, and once more for its gradient."""
    is_list = isinstance(Tout, (list, tuple))
    dtypes = list(Tout) if is_list else [Tout]

    def forward(*xs: tf.Tensor) -> list[tf.Tensor]:
        result = func(*xs)
        results = result if is_list and isinstance(result, (list, tuple)) else [result]
        return list(map(tf.convert_to_tensor, results, dtypes))

    def backward(*xs_and_dys: tf.Tensor) -> Any:
        xs, dys = list(xs_and_dys[: len(inp)]), xs_and_dys[len(inp) :]
        with tf.GradientTape() as tape:
            tape.watch(xs)
            ys = forward(*xs)
        return tape.gradient(ys, xs, dys, unconnected_gradients="zero")

    def call(*xs: tf.Tensor) -> Any:
        def rule(*dys: tf.Tensor) -> Any:
            return _eager_call(backward, [*xs, *dys], [x.dtype.base_dtype for x in xs], "gradient")

        return _eager_call(forward, list(xs), dtypes, name or "EagerPyFunc"), rule

    inputs = [tf.convert_to_tensor(each) for each in inp]
    is_differentiable = any(tf.as_dtype(each).is_floating for each in dtypes)
    results = tf.custom_gradient(call)(*inputs) if is_differentiable else call(*inputs)[0]
    return results if is_list else results[0]
