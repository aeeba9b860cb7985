"""Loops over the rows of tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1 import nest
from tailrace.v1._core.control_flow import while_loop
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.tensor import Tensor
from tailrace.v1._core.tensor_array import TensorArray

__all__ = ["foldl", "foldr", "map_fn", "scan", "vectorized_map"]


class _Rows:
    """The rows of a structure of tensors."""

    def __init__(self, elems: Any) -> None:
        self.elems = nest.map_structure(convert_to_tensor, elems)
        tensors = nest.flatten(self.elems)
        known = [tf.dimension_value(each.shape.with_rank_at_least(1)[0]) for each in tensors]
        self.count: Any = next((each for each in known if each is not None), None)
        if self.count is None:
            self.count = tf.shape(tensors[0])[0]
        self._arrays = [TensorArray(each.dtype, self.count).unstack(each) for each in tensors]

    def __getitem__(self, index: Any) -> Any:
        return nest.pack_sequence_as(self.elems, [each.read(index) for each in self._arrays])


def _written(arrays: list[TensorArray], index: Any, values: Any) -> list[TensorArray]:
    return [
        array.write(index, value) for array, value in zip(arrays, nest.flatten(values), strict=True)
    ]


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Stacks `fn` of each row. `dtype` is that of its result, if the rows have another."""
    with name_scope(name, "map", nest.flatten(elems)):
        rows = _Rows(elems)
        like = fn_output_signature or dtype or rows.elems
        dtypes = [
            each if isinstance(each, type) else getattr(each, "dtype", each)
            for each in nest.flatten(like)
        ]
        _, arrays = while_loop(
            lambda i, _: i < rows.count,
            lambda i, arrays: (i + 1, _written(arrays, i, fn(rows[i]))),
            (0, [TensorArray(each, rows.count, infer_shape=infer_shape) for each in dtypes]),
            back_prop=back_prop,
        )
        return nest.pack_sequence_as(like, [each.stack() for each in arrays])


def vectorized_map(fn: Callable[[Any], Any], elems: Any) -> Any:
    """As map_fn, with the result's dtypes taken from a trial on the first row."""
    first = fn(nest.map_structure(lambda each: convert_to_tensor(each)[0], elems))
    return map_fn(fn, elems, nest.map_structure(lambda each: each.dtype, first))


def _accumulate(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any,
    reverse: bool,
    keeps_all: bool,
    back_prop: bool,
) -> Any:
    rows = _Rows(elems)

    def place(step: Any) -> Any:
        return rows.count - 1 - step if reverse else step

    total = (
        rows[place(0)]
        if initializer is None
        else nest.map_structure(convert_to_tensor, initializer)
    )
    arrays = [TensorArray(each.dtype, rows.count) for each in nest.flatten(total) if keeps_all]
    if initializer is None and keeps_all:
        arrays = _written(arrays, place(0), total)

    def body(step: Tensor, total: Any, arrays: list[TensorArray]) -> Any:
        total = fn(total, rows[place(step)])
        return step + 1, total, arrays and _written(arrays, place(step), total)

    start = (int(initializer is None), total, arrays)
    _, total, arrays = while_loop(
        lambda step, *_: step < rows.count, body, start, back_prop=back_prop
    )
    return nest.pack_sequence_as(total, [each.stack() for each in arrays]) if keeps_all else total


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Stacks the running results of `fn(total, row)`."""
    with name_scope(name, "scan", nest.flatten(elems)):
        return _accumulate(fn, elems, initializer, reverse, True, back_prop)


def _fold(default_name: str, reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        with name_scope(name, default_name, nest.flatten(elems)):
            return _accumulate(fn, elems, initializer, reverse, False, back_prop)

    return fold


foldl = _fold("foldl", reverse=False)
foldr = _fold("foldr", reverse=True)
