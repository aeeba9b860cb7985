"""Making tensors, asking for their shapes, and rearranging their elements."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.composite import IndexedSlices, SparseTensor, SparseTensorValue
from tailrace.v1._core.conversion import (
    constant,
    convert_to_tensor,
    first_tensor_in,
    get_static_value,
)
from tailrace.v1._core.dtypes import as_dtype, float32, int32, int64, string
from tailrace.v1._core.graph import executing_eagerly
from tailrace.v1._core.namespace import either
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.shapes import TensorShape
from tailrace.v1._core.tensor import Tensor

__all__ = [
    "argsort", "batch_to_space", "batch_to_space_nd", "bitcast", "broadcast_dynamic_shape",
    "broadcast_static_shape", "broadcast_to", "concat", "depth_to_space", "dequantize", "diag",
    "diag_part", "edit_distance", "ensure_shape", "expand_dims", "extract_image_patches",
    "extract_volume_patches", "eye", "fake_quant_with_min_max_args", "fake_quant_with_min_max_vars",
    "fake_quant_with_min_max_vars_per_channel", "fill", "guarantee_const", "identity", "identity_n",
    "invert_permutation", "linspace", "matrix_band_part", "matrix_diag", "matrix_diag_part",
    "matrix_set_diag", "matrix_transpose", "meshgrid", "newaxis", "one_hot", "ones", "ones_like",
    "pad", "parallel_stack", "placeholder", "placeholder_with_default", "quantize", "quantize_v2",
    "range", "rank", "repeat", "reshape", "reverse", "reverse_sequence", "reverse_v2", "roll",
    "sequence_mask", "setdiff1d", "shape", "shape_n", "size", "sort", "space_to_batch",
    "space_to_batch_nd", "space_to_depth", "sparse_placeholder", "split", "squeeze", "stack",
    "stop_gradient", "tile", "transpose", "unique", "unique_with_counts", "unravel_index",
    "unstack", "zeros", "zeros_like",
]  # fmt: skip

newaxis = None
# A larger tensor of one value is filled when it is needed, and not kept in the graph.
_LARGEST_FILLED_CONSTANT = 1000


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    if executing_eagerly():
        raise RuntimeError("tf.placeholder() is not compatible with eager execution.")
    return op("Placeholder", dtype=dtype, shape=shape, name=name)


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    return op("PlaceholderWithDefault", input, shape=TensorShape(shape), name=name)


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    stated = TensorShape(
        shape
        if isinstance(shape, TensorShape) or shape is None
        else [None if d == -1 else d for d in shape]
    )

    def part(dtype: Any, dims: Any, role: str) -> Tensor:
        return placeholder(dtype, dims, name and f"{name}/{role}")

    dense_shape = part(int64, [stated.rank], "shape")
    sparse = SparseTensor(
        part(int64, [None, stated.rank], "indices"), part(dtype, [None], "values"), dense_shape
    )
    sparse.set_shape(stated)
    return sparse


def identity(input: Any, name: str | None = None) -> Any:
    if isinstance(input, (SparseTensor, IndexedSlices)):
        return type(input)(*[identity(part) for part in input._parts()])
    return op("Identity", input, name=name)


def shape_tensor(shape: Any, name: str = "shape") -> Tensor:
    """A vector of integers, from a shape in any form."""
    dims = convert_to_tensor(shape, name=name, dtype_hint=int32)
    if not dims.dtype.is_integer:
        raise TypeError(f"A shape must be made of integers, but is {shape!r}")
    return reshape(dims, [-1]) if dims.shape.rank == 0 else dims


def _filled(value: int, shape: Any, dtype: Any, name: str) -> Tensor:
    dtype = as_dtype(dtype).base_dtype
    element = b"" if dtype is string else np.array(value, dtype.as_numpy_dtype)
    if first_tensor_in(shape) is None:
        size = TensorShape(shape).num_elements()
        if size is not None and size < _LARGEST_FILLED_CONSTANT:
            return constant(element, dtype, TensorShape(shape), name)
    with name_scope(name, values=[shape]) as scope:
        return fill(shape_tensor(shape), constant(element, dtype), name=scope)


def zeros(shape: Any, dtype: Any = float32, name: str | None = None) -> Tensor:
    return _filled(0, shape, dtype, name or "zeros")


def ones(shape: Any, dtype: Any = float32, name: str | None = None) -> Tensor:
    return _filled(1, shape, dtype, name or "ones")


def _filled_like(value: int, tensor: Any, dtype: Any, name: str) -> Tensor:
    with name_scope(name, values=[tensor]) as scope:
        tensor = convert_to_tensor(tensor, name="tensor")
        dims = tensor.shape if tensor.shape.is_fully_defined() else shape(tensor)
        filled = _filled(value, dims, dtype or tensor.dtype, scope)
        filled.set_shape(tensor.shape)
        return filled


def zeros_like(
    tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    return _filled_like(0, tensor, dtype, name or "zeros_like")


def ones_like(
    tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    return _filled_like(1, tensor, dtype, name or "ones_like")


def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    return op("Fill", dims, value, name=name)


def range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str = "range"
) -> Tensor:
    if limit is None:
        start, limit = 0, start
    with name_scope(name, "Range", [start, limit, delta]) as scope:
        named = {"start": start, "limit": limit, "delta": delta}
        bounds = [
            convert_to_tensor(each, name=key, dtype_hint=dtype) for key, each in named.items()
        ]
        dtype = dtype or max((each.dtype for each in bounds), key=lambda d: (d.is_floating, d.size))
        return op("Range", *[tf.cast(each, dtype) for each in bounds], name=scope)


def linspace(start: Any, stop: Any, num: Any, name: str | None = None) -> Tensor:
    if first_tensor_in([start, stop]) is None:
        is_wide = isinstance(start, (int, np.float64)) and isinstance(stop, (int, np.float64))
        start, stop = ((np.float64 if is_wide else np.float32)(each) for each in (start, stop))
    return op("LinSpace", start, stop, num, name=name)


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = float32,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "eye", [num_rows, num_columns, batch_shape]):
        columns = num_rows if num_columns is None else num_columns
        matrix = tf.cast(tf.equal(range(num_rows)[:, None], range(columns)), dtype)
        if batch_shape is None:
            return matrix
        return broadcast_to(matrix, concat([shape_tensor(batch_shape), shape(matrix)], 0))


def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        given = [
            convert_to_tensor(each, dtype) for each in (on_value, off_value) if each is not None
        ]
        dtype = as_dtype(dtype or (given[0].dtype if given else float32))
        on = given[0] if on_value is not None else ones([], dtype, "on_value")
        off = given[-1] if off_value is not None else zeros([], dtype, "off_value")
        return op("OneHot", convert_to_tensor(indices), depth, on, off, axis=axis, name=scope)


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = "bool", name: str | None = None
) -> Tensor:
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        lengths = convert_to_tensor(lengths)
        maxlen = (
            tf.maximum(tf.reduce_max(lengths), 0) if maxlen is None else convert_to_tensor(maxlen)
        )
        return tf.cast(range(maxlen) < tf.cast(expand_dims(lengths, -1), maxlen.dtype), dtype)


def meshgrid(*args: Any, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    with name_scope(name, values=args):
        axes = list(builtins.range(len(args)))
        if indexing == "xy":
            axes[:2] = reversed(axes[:2])
        lines = [
            reshape(x, [-1 if i == axis else 1 for i in sorted(axes)])
            for x, axis in zip(args, axes, strict=True)
        ]
        return [broadcast_to(line, [size(args[axis]) for axis in axes]) for line in lines]


def _measured(op_type: str, input: Any, name: str | None, out_type: Any) -> Tensor:
    """A constant where the shape is known, so that the input need not be computed."""
    with name_scope(name, op_type, [input]) as scope:
        if isinstance(input, (SparseTensor, SparseTensorValue)):
            dims = tf.cast(input.dense_shape, out_type)
            return dims if op_type == "Shape" else tf.reduce_prod(dims)
        input = input if isinstance(input, tf.Variable) else convert_to_tensor(input)
        if not input.shape.is_fully_defined():
            return op(op_type, input, out_type=out_type, name=scope)
        known = input.shape.as_list() if op_type == "Shape" else input.shape.num_elements()
        return constant(known, out_type, name=scope)


def shape(input: Any, name: str | None = None, out_type: Any = int32) -> Tensor:
    return _measured("Shape", input, name, out_type or int32)


def size(input: Any, name: str | None = None, out_type: Any = int32) -> Tensor:
    return _measured("Size", input, name, out_type or int32)


def rank(input: Any, name: str | None = None) -> Tensor:
    if isinstance(input, SparseTensor):
        return size(input.dense_shape, name)
    with name_scope(name, "Rank", [input]) as scope:
        input = convert_to_tensor(input)
        known = input.shape.rank
        return op("Rank", input, name=scope) if known is None else constant(known, name=scope)


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    return op("Reshape", tensor, shape, name=name)


def expand_dims(input: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    return op("ExpandDims", input, either(axis, dim, "axis"), name=name)


def squeeze(
    input: Any, axis: Any = None, name: str | None = None, squeeze_dims: Any = None
) -> Tensor:
    axis = either(axis, squeeze_dims, "axis")
    return op("Squeeze", input, squeeze_dims=None if axis is None else np.ravel(axis), name=name)


def transpose(a: Any, perm: Any = None, name: str = "transpose", conjugate: bool = False) -> Tensor:
    with name_scope(name, "transpose", [a]) as scope:
        a = convert_to_tensor(a, name="a")
        if perm is None:
            perm = (
                range(rank(a) - 1, -1, -1)
                if a.shape.rank is None
                else np.arange(a.shape.rank, dtype=np.int32)[::-1]
            )
        return op(
            "ConjugateTranspose" if conjugate and a.dtype.is_complex else "Transpose",
            a,
            perm,
            name=scope,
        )


def matrix_transpose(a: Any, name: str = "matrix_transpose", conjugate: bool = False) -> Tensor:
    with name_scope(name, values=[a]):
        a = convert_to_tensor(a)
        count = rank(a) if a.shape.with_rank_at_least(2).rank is None else a.shape.rank
        return transpose(
            a, concat([range(count - 2), [count - 1, count - 2]], 0), conjugate=conjugate
        )


def concat(values: Any, axis: Any, name: str = "concat") -> Tensor:
    values = values if isinstance(values, (list, tuple)) else [values]
    if isinstance(axis, (list, tuple)):
        raise TypeError("tf.concat takes the list of tensors first, and then the axis")
    return (
        identity(values[0], name) if len(values) == 1 else op("ConcatV2", values, axis, name=name)
    )


def stack(values: Any, axis: int = 0, name: str = "stack") -> Tensor:
    if axis == 0:
        return convert_to_tensor(values, name=name)
    return op("Pack", list(values), axis=axis, name=name)


def parallel_stack(values: Any, name: str = "parallel_stack") -> Tensor:
    return stack(values, name=name)


def unstack(
    value: Any, num: int | None = None, axis: int = 0, name: str = "unstack"
) -> list[Tensor]:
    value = convert_to_tensor(value)
    if num is None:
        value.shape.with_rank_at_least(axis + 1 if axis >= 0 else -axis)
        if (num := tf.dimension_value(value.shape[axis])) is None:
            raise ValueError(f"Cannot infer num from shape {value.shape}")
    return op("Unpack", value, num=num, axis=axis, name=name)


def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: int | None = None, name: str = "split"
) -> list[Tensor]:
    count = (
        get_static_value(num_or_size_splits)
        if first_tensor_in(num_or_size_splits) is None
        else None
    )
    if count is not None and np.ndim(count) == 0:
        return op("Split", axis, value, num_split=count, name=name)
    sizes = convert_to_tensor(num_or_size_splits)
    if (num := num or tf.dimension_value(sizes.shape.with_rank(1)[0])) is None:
        raise ValueError(f"Cannot infer num from shape {sizes.shape}")
    return op("SplitV", value, sizes, axis, num_split=num, name=name)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: Any = 0,
) -> Tensor:
    if mode.upper() != "CONSTANT":
        return op("MirrorPad", tensor, paddings, mode=mode.upper(), name=name)
    if isinstance(constant_values, (int, float)) and constant_values == 0:
        return op("Pad", tensor, paddings, name=name)
    return op("PadV2", tensor, paddings, constant_values, name=name)


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    with name_scope(name, "Repeat", [input, repeats]):
        input = reshape(input, [-1]) if axis is None else convert_to_tensor(input)
        counts = broadcast_to(repeats, [shape(input)[axis or 0]])
        return tf.gather(input, tf.where(sequence_mask(counts))[:, 0], axis=axis or 0)


def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    axes = {
        "seq_dim": either(seq_axis, seq_dim, "seq_axis"),
        "batch_dim": either(batch_axis, batch_dim, "batch_axis"),
    }
    return op("ReverseSequence", input, seq_lengths, name=name, **axes)


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    return op("EnsureShape", x, shape=TensorShape(shape), name=name)


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    with tf.Graph().as_default():
        return (placeholder(float32, shape_x) + placeholder(float32, shape_y)).shape


def sort(
    values: Any, axis: int = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    with name_scope(name, "sort", [values]):
        return _sorted(values, axis, direction)[0]


def argsort(
    values: Any,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "argsort", [values]):
        return _sorted(values, axis, direction)[1]


def _sorted(values: Any, axis: int, direction: str) -> list[Tensor]:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be 'ASCENDING' or 'DESCENDING', not {direction!r}")
    values = convert_to_tensor(values)
    if axis != -1:
        order = list(builtins.range(len(values.shape)))
        order[axis], order[-1] = order[-1], order[axis]
        return [transpose(each, order) for each in _sorted(transpose(values, order), -1, direction)]

    def flipped(x: Tensor) -> Tensor:
        return x if direction == "DESCENDING" else op("Invert", x) if x.dtype.is_integer else -x

    largest = op("TopKV2", flipped(values), shape(values)[-1])
    return [flipped(largest.values), largest.indices]


def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str = "edit_distance"
) -> Tensor:
    parts = [
        part for each in (hypothesis, truth) for part in SparseTensor.from_value(each)._parts()
    ]
    return op("EditDistance", *parts, normalize=normalize, name=name)


def setdiff1d(x: Any, y: Any, index_dtype: Any = int32, name: str | None = None) -> Any:
    return op("ListDiff", x, y, out_idx=index_dtype, name=name)


def extract_image_patches(
    images: Any,
    ksizes: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: str | None = None,
    name: str | None = None,
    sizes: Any = None,
) -> Tensor:
    ksizes = either(ksizes, sizes, "ksizes")
    return op(
        "ExtractImagePatches",
        images,
        ksizes=ksizes,
        strides=strides,
        rates=rates,
        padding=padding,
        name=name,
    )


def space_to_depth(
    input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    return op("SpaceToDepth", input, block_size=block_size, data_format=data_format, name=name)


def depth_to_space(
    input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    return op("DepthToSpace", input, block_size=block_size, data_format=data_format, name=name)


identity_n = wrap("IdentityN")
stop_gradient = wrap("StopGradient")
shape_n = wrap("ShapeN")
tile = wrap("Tile")
reverse = reverse_v2 = wrap("ReverseV2")
roll = wrap("Roll")
broadcast_to = wrap("BroadcastTo")
broadcast_dynamic_shape = wrap("BroadcastArgs", shape_x="s0", shape_y="s1")
bitcast = wrap("Bitcast")
unique = wrap("Unique")
unique_with_counts = wrap("UniqueWithCounts")
invert_permutation = wrap("InvertPermutation")
unravel_index = wrap("UnravelIndex")
diag = wrap("Diag")
diag_part = wrap("DiagPart")
matrix_diag = wrap("MatrixDiag")
matrix_diag_part = wrap("MatrixDiagPart")
matrix_set_diag = wrap("MatrixSetDiag")
matrix_band_part = wrap("MatrixBandPart")
space_to_batch = wrap("SpaceToBatch")
batch_to_space = wrap("BatchToSpace")
space_to_batch_nd = wrap("SpaceToBatchND")
batch_to_space_nd = wrap("BatchToSpaceND")
extract_volume_patches = wrap("ExtractVolumePatches")
guarantee_const = wrap("GuaranteeConst")
fake_quant_with_min_max_args = wrap("FakeQuantWithMinMaxArgs")
fake_quant_with_min_max_vars = wrap("FakeQuantWithMinMaxVars")
fake_quant_with_min_max_vars_per_channel = wrap("FakeQuantWithMinMaxVarsPerChannel")
quantize = quantize_v2 = wrap("QuantizeV2")
dequantize = wrap("Dequantize")
