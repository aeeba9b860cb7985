"""Indexing, slicing and gathering."""

from __future__ import annotations

import builtins
import functools
from collections import defaultdict
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.conversion import convert_to_tensor, first_tensor_in, get_static_value
from tailrace.v1._core.operators import Operand
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.tensor import Tensor

__all__ = [
    "batch_gather", "boolean_mask", "dynamic_partition", "dynamic_stitch", "gather", "gather_nd",
    "scatter_nd", "searchsorted", "slice", "strided_slice", "tensor_scatter_add",
    "tensor_scatter_nd_add", "tensor_scatter_nd_max", "tensor_scatter_nd_min",
    "tensor_scatter_nd_sub", "tensor_scatter_nd_update", "tensor_scatter_sub",
    "tensor_scatter_update", "where", "where_v2",
]  # fmt: skip


def _is_mask(key: Any) -> bool:
    if isinstance(key, Operand):
        return key.dtype.base_dtype is tf.bool
    return isinstance(key, bool) or (isinstance(key, np.ndarray) and key.dtype == bool)


def _index(value: Any) -> Any:
    is_tensor = isinstance(value, Operand) and value.dtype.is_integer and not value.shape.rank
    if not is_tensor and (
        isinstance(value, Operand) or np.ndim(value) or not hasattr(value, "__index__")
    ):
        raise TypeError(
            "Only integers, slices (`:`), ellipsis (`...`), tf.newaxis (`None`) and scalar integer "
            f"tensors are valid indices, but got {value!r}; use tf.gather"
        )
    return value if is_tensor else int(value)


def subscript(tensor: Operand, key: Any) -> Tensor:
    """tensor[key]."""
    if _is_mask(key):
        return boolean_mask(tensor, key)
    bounds: list[tuple[Any, Any, Any]] = []
    masks: dict[str, int] = defaultdict(int)
    with name_scope(None, "strided_slice", [tensor]) as scope:
        for axis, item in enumerate(key if isinstance(key, (list, tuple)) else [key]):
            if isinstance(item, builtins.slice):
                masks["begin_mask"] |= (item.start is None) << axis
                masks["end_mask"] |= (item.stop is None) << axis
                given = zip((item.start, item.stop, item.step), (0, 0, 1), strict=True)
                start, stop, step = (
                    usual if each is None else _index(each) for each, usual in given
                )
                bounds.append((start, stop, step))
            elif item is Ellipsis or item is None:
                masks["new_axis_mask" if item is None else "ellipsis_mask"] |= 1 << axis
                bounds.append((0, 0, 1))
            else:
                masks["shrink_axis_mask"] |= 1 << axis
                bounds.append((index := _index(item), index + 1, 1))
        every = [each for triple in bounds for each in triple]
        is_wide = any(
            each.dtype.size > 4 if isinstance(each, Operand) else abs(each) >= 2**31
            for each in every
        )
        dtype = tf.int64 if is_wide else tf.int32
        every = [tf.cast(each, dtype) if isinstance(each, Operand) else each for each in every]
        vectors = [convert_to_tensor(every[i::3], dtype, "stack") for i in range(3)]
        variable = tensor if isinstance(tensor, tf.Variable) else None
        return strided_slice(
            tensor, vectors[0], vectors[1], vectors[2], **masks, var=variable, name=scope
        )


def _assign_slice(
    variable: tf.Variable, bounds: Any, masks: dict[str, int], val: Any, name: str | None = None
) -> Tensor:
    value = convert_to_tensor(val, variable.dtype)
    if variable._is_resource:
        return variable._update("ResourceStridedSliceAssign", *bounds, value, name=name, **masks)
    return op("StridedSliceAssign", variable, *bounds, value, name=name, **masks)


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """With `var`, the result has an `assign` that writes that part of the variable."""
    bounds = begin, end, tf.ones_like(begin) if strides is None else strides
    masks = {
        "begin_mask": begin_mask,
        "end_mask": end_mask,
        "ellipsis_mask": ellipsis_mask,
        "new_axis_mask": new_axis_mask,
        "shrink_axis_mask": shrink_axis_mask,
    }
    result = op("StridedSlice", input_, *bounds, name=name, **masks)
    if var is not None:
        result.assign = functools.partial(_assign_slice, var, bounds, masks)
    return result


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    return op("Slice", input_, begin, size, name=name)


def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    name: str | None = None,
    axis: Any = None,
    batch_dims: int = 0,
) -> Tensor:
    axis = batch_dims if axis is None else axis
    is_rows = first_tensor_in(axis) is None and axis == batch_dims == 0
    if is_rows and isinstance(params, tf.Variable) and params._is_resource:
        rows = op("ResourceGather", params, indices, dtype=params.dtype, name=name or "Gather")
        rows.set_shape(
            convert_to_tensor(indices).shape + params.shape[1:]
            if isinstance(indices, Tensor)
            else None
        )
        return rows
    return op("GatherV2", params, indices, axis, batch_dims=batch_dims, name=name)


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Tensor:
    indices = convert_to_tensor(indices)
    return gather(params, indices, batch_dims=len(indices.shape) - 1, name=name)


def gather_nd(params: Any, indices: Any, name: str | None = None, batch_dims: int = 0) -> Tensor:
    if batch_dims == 0:
        return op("GatherNd", params, indices, name=name)
    with name_scope(name, "BatchGatherND", [params, indices]):
        # Each index gets its own place in the batch before it.
        indices = convert_to_tensor(indices)
        outer = tf.shape(indices)[:-1]
        rank = len(indices.shape)
        places = [
            tf.broadcast_to(tf.reshape(tf.range(outer[i]), [-1] + [1] * (rank - 2 - i)), outer)
            for i in range(batch_dims)
        ]
        return op(
            "GatherNd",
            params,
            tf.concat([tf.cast(tf.stack(places, -1), indices.dtype), indices], -1),
        )


def boolean_mask(tensor: Any, mask: Any, name: str = "boolean_mask", axis: Any = None) -> Tensor:
    with name_scope(name, values=[tensor, mask]):
        tensor, mask = convert_to_tensor(tensor), convert_to_tensor(mask)
        if not mask.shape.rank:
            raise ValueError(
                f"The rank of a mask must be known and not 0, but its shape is {mask.shape}"
            )
        first = int(get_static_value(axis) or 0)
        last = first + mask.shape.rank
        tensor.shape[first:last].assert_is_compatible_with(mask.shape)
        dims = tf.shape(tensor)
        flat = tf.reshape(
            tensor, tf.concat([dims[:first], [tf.reduce_prod(dims[first:last])], dims[last:]], 0)
        )
        kept = gather(flat, tf.squeeze(where(tf.reshape(mask, [-1])), [1]), axis=first)
        kept.set_shape(tensor.shape[:first] + [None] + tensor.shape[last:])
        return kept


def _where(select: str, condition: Any, x: Any, y: Any, name: str | None) -> Tensor:
    if (x is None) != (y is None):
        raise ValueError("x and y must both be given, or neither")
    return (
        op("Where", condition, name=name) if x is None else op(select, condition, x, y, name=name)
    )


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """A vector as `condition` chooses whole rows."""
    return _where("Select", condition, x, y, name)


def where_v2(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """All three are broadcast."""
    return _where("SelectV2", condition, x, y, name)


def searchsorted(
    sorted_sequence: Any,
    values: Any,
    side: str = "left",
    out_type: Any = "int32",
    name: str | None = None,
) -> Tensor:
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    with name_scope(name, "searchsorted", [sorted_sequence, values]):
        rows = [tf.reshape(each, [-1, tf.shape(each)[-1]]) for each in (sorted_sequence, values)]
        places = op("LowerBound" if side == "left" else "UpperBound", *rows, out_type=out_type)
        return tf.reshape(places, tf.shape(values))


scatter_nd = wrap("ScatterNd")
tensor_scatter_nd_update = tensor_scatter_update = wrap("TensorScatterUpdate")
tensor_scatter_nd_add = tensor_scatter_add = wrap("TensorScatterAdd")
tensor_scatter_nd_sub = tensor_scatter_sub = wrap("TensorScatterSub")
tensor_scatter_nd_max = wrap("TensorScatterMax")
tensor_scatter_nd_min = wrap("TensorScatterMin")
dynamic_partition = wrap("DynamicPartition")
dynamic_stitch = wrap("DynamicStitch")
