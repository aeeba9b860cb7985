"""Ops that shape, join, cut, pad and reorder tensors."""

import math

import numpy as np

from tools.oracle import Gen, dtypes, generates
from tools.oracle.dtypes import Array

# For ops that TensorFlow registers for more dtypes than it can run them on.
PLAIN_DTYPES = ("float16", "float32", "float64", "int8", "int32", "int64", "complex64")


@generates("Shape Rank Size ZerosLike OnesLike")
def of_one_tensor(g: Gen) -> None:
    g.op(g.tensor())


@generates("Where", corrupt=False)
def where(g: Gen) -> None:
    g.op(g.tensor(rank=(1, 4)))


@generates("ShapeN")
def shape_n(g: Gen) -> None:
    g.op([g.tensor() for _ in range(g.integer(1, 3))])


@generates("Reshape")
def reshape(g: Gen) -> None:
    x = g.tensor()
    cut = g.integer(0, x.ndim)
    dims = [*reversed(x.shape[cut:]), math.prod(x.shape[:cut])]
    if g.chance():
        dims[g.integer(0, len(dims) - 1)] = -1
    g.op(x, dims)


@generates("ExpandDims")
def expand_dims(g: Gen) -> None:
    x = g.tensor()
    g.op(x, g.axis(x.ndim + 1))


@generates("Squeeze")
def squeeze(g: Gen) -> None:
    dims = [1 if g.chance() else dim for dim in g.shape()]
    axes = [axis for axis in g.axes(len(dims), valid=True) if dims[axis] == 1]
    g.op(g.tensor(dims), squeeze_dims=axes)


@generates("EnsureShape")
def ensure_shape(g: Gen) -> None:
    x = g.tensor()
    g.op(x, shape=[None if g.chance() else dim for dim in x.shape])


@generates("Bitcast")
def bitcast(g: Gen) -> None:
    g.dtype("T", ["float32", "int32", "uint8", "int16", "int64", "complex64"])
    target = g.dtype("type", ["int8", "uint16", "int32", "int64"])
    ratio = np.dtype(target).itemsize // np.dtype(g.dtype("T")).itemsize
    g.op(g.tensor(g.shape((0, 2)) + ([ratio] if ratio > 1 else [])))


@generates("Fill")
def fill(g: Gen) -> None:
    g.op(g.shape(), g.tensor([]))


@generates("Empty")
def empty(g: Gen) -> None:
    g.op(g.shape(), init=True)


@generates("OneHot")
def one_hot(g: Gen) -> None:
    indices = g.ints(g.shape((0, 3)), -1, 4)
    g.op(indices, g.dim(), g.tensor([]), g.tensor([]), axis=g.integer(-1, indices.ndim))


@generates("Pack")
def pack(g: Gen) -> None:
    dims = g.shape((0, 3))
    g.op([g.tensor(dims) for _ in range(g.integer(1, 3))], axis=g.axis(len(dims) + 1))


@generates("Unpack")
def unpack(g: Gen) -> None:
    x = g.tensor(g.shape((1, 4), low=1))
    axis = g.axis(x.ndim, valid=True)
    g.op(x, axis=axis, num=x.shape[axis])


@generates("Concat ConcatV2 ConcatOffset")
def concat(g: Gen) -> None:
    dims = g.shape((1, 4))
    axis = g.axis(len(dims), valid=True)
    shapes = [list(dims) for _ in range(g.integer(2, 3))]
    for shape in shapes:
        shape[axis] = g.dim()
    if g.name == "ConcatOffset":
        g.op(axis, shapes)
    else:
        parts = [g.tensor(shape) for shape in shapes]
        g.op(*((axis, parts) if g.name == "Concat" else (parts, axis)))


@generates("ParallelConcat")
def parallel_concat(g: Gen) -> None:
    count, dims = g.integer(1, 3), g.shape((0, 2), low=1)
    g.op([g.tensor([1, *dims]) for _ in range(count)], shape=[count, *dims])


@generates("Split SplitV")
def split(g: Gen) -> None:
    dims, count = g.shape((1, 3)), g.integer(1, 3)
    axis = g.axis(len(dims), valid=True)
    if g.name == "Split":
        dims[axis] *= count
        g.op(axis, g.tensor(dims), num_split=count)
        return
    sizes = g.partition(dims[axis], count)
    if count > 1 and g.chance():
        sizes[g.integer(0, count - 1)] = -1
    g.op(g.tensor(dims), sizes, axis, num_split=count)


@generates("Slice")
def slice_(g: Gen) -> None:
    x = g.tensor()
    begin = [g.integer(0, dim - g.chance(0.9)) for dim in x.shape]
    rests = [dim - first for dim, first in zip(x.shape, begin, strict=True)]
    g.op(x, begin, [-1 if g.chance(0.3) else g.integer(min(1, rest), rest) for rest in rests])


def draw_slicing(g: Gen, dims: list[int]) -> tuple[list[list[int]], dict[str, int], list[int]]:
    """The begin, end and strides of a slice, its masks, and its shape."""
    items: list[int | slice | None] = []
    for dim in dims:
        if dim > 0 and g.chance(0.25):
            items.append(g.integer(-dim, dim - 1))
        else:
            first, last = (g.integer(-dim - 1, dim + 1) if g.chance(0.4) else None for _ in "be")
            items.append(slice(first, last, g.choice([1, 1, 1, 2, -1, -2, 3])))
    start = g.integer(0, len(items))
    ellipsis = [...] if g.chance(0.3) else []
    key = [*items[:start], *ellipsis, *(items[g.integer(start, len(items)) :] if ellipsis else [])]
    while not key or g.chance(0.2):
        key.insert(g.integer(0, len(key)), None)
    ranges = [item if isinstance(item, slice) else slice(0, 0, 1) for item in key]
    begin = [k if isinstance(k, int) else r.start or 0 for k, r in zip(key, ranges, strict=True)]
    flags = {
        "begin_mask": [r.start is None for r in ranges],
        "end_mask": [r.stop is None for r in ranges],
        "ellipsis_mask": [item is ... for item in key],
        "new_axis_mask": [item is None for item in key],
        "shrink_axis_mask": [isinstance(item, int) for item in key],
    }
    masks = {name: sum(bit << i for i, bit in enumerate(bits)) for name, bits in flags.items()}
    bounds = [begin, [r.stop or 0 for r in ranges], [r.step for r in ranges]]
    return bounds, masks, list(np.empty(dims)[tuple(key)].shape)


@generates("StridedSlice StridedSliceGrad TensorStridedSliceUpdate")
def strided_slice(g: Gen) -> None:
    dims = g.shape()
    bounds, masks, result = draw_slicing(g, dims)
    if g.name == "StridedSlice":
        g.op(g.tensor(dims), *bounds, **masks)
    elif g.name == "StridedSliceGrad":
        g.op(dims, *bounds, g.tensor(result), **masks)
    else:
        g.dtype(among=PLAIN_DTYPES)
        value = g.tensor(result[g.integer(0, len(result)) :] if g.chance(0.3) else result)
        g.op(g.tensor(dims), *bounds, value, **masks)


@generates("Tile")
def tile(g: Gen) -> None:
    x = g.tensor()
    g.op(x, [g.dim(high=3) for _ in x.shape])


@generates("BroadcastTo")
def broadcast_to(g: Gen) -> None:
    a, b = g.broadcastable()
    g.op(g.tensor(a), np.broadcast_shapes(a, b))


@generates("Transpose ConjugateTranspose")
def transpose(g: Gen) -> None:
    x = g.tensor(rank=(0, 5))
    g.op(x, g.permutation(x.ndim))


@generates("InvertPermutation")
def invert_permutation(g: Gen) -> None:
    g.op(g.permutation(g.dim()))


@generates("DataFormatDimMap DataFormatVecPermute", corrupt=False)
def data_format(g: Gen) -> None:
    letters = g.choice(["NHWC", "NDHWC"])
    rank = len(letters)
    source, target = ("".join(letters[i] for i in g.permutation(rank)) for _ in "st")
    if g.name == "DataFormatDimMap":
        x = g.ints(g.shape((0, 2)), -rank, rank - 1)
    else:
        x = g.ints([g.choice([rank, rank - 2]), *g.choice([[], [2]])])
    g.op(x, src_format=source, dst_format=target)


@generates("Reverse ReverseV2")
def reverse(g: Gen) -> None:
    x = g.tensor()
    if g.name == "Reverse" and x.shape[:1] == (0,):
        g.known("TensorFlow refuses to reverse no rows, though ReverseV2 does it")
    g.op(x, g.bools([x.ndim]) if g.name == "Reverse" else g.axes(x.ndim))


@generates("ReverseSequence")
def reverse_sequence(g: Gen) -> None:
    x = g.tensor(rank=(2, 4))
    batch, seq = g.permutation(x.ndim)[:2]
    g.op(x, g.indices([x.shape[batch]], x.shape[seq] + 1), seq_dim=seq, batch_dim=batch)


@generates("Roll")
def roll(g: Gen) -> None:
    x = g.tensor(rank=(1, 4))
    shift = g.ints(g.shape((0, 1)))
    g.op(x, shift, g.ints(shift.shape, -x.ndim, x.ndim - 1))


def pairs(rows: list[list[int]]) -> Array:
    return np.array(rows, np.int64).reshape(-1, 2)


@generates("Pad PadV2")
def pad(g: Gen) -> None:
    x = g.tensor()
    g.op(x, g.ints([x.ndim, 2], 0, 2), *([g.tensor([])] if g.name == "PadV2" else []))


@generates("MirrorPad MirrorPadGrad", tolerance=1e-6)
def mirror_pad(g: Gen) -> None:
    dims = g.shape((0, 3), low=int(g.name == "MirrorPadGrad"))
    skipped = g.attr("mode") == "REFLECT"
    paddings = pairs([[g.integer(0, dim - skipped) for _ in "ba"] for dim in dims])
    g.op(g.tensor(dims if g.name == "MirrorPad" else list(dims + paddings.sum(1))), paddings)


@generates("SpaceToBatch SpaceToBatchND BatchToSpace BatchToSpaceND")
def batch_blocks(g: Gen) -> None:
    is_nd = g.name.endswith("ND")
    block = g.shape((1, 3), 1, 3) if is_nd else [g.integer(2, 3)] * 2
    counts = g.shape(len(block), 1, 2)
    wholes = [size * count for size, count in zip(block, counts, strict=True)]
    margins = pairs([[g.integer(0, (whole - 1) // 2) for _ in "ba"] for whole in wholes])
    batch, rest = g.dim(high=2), g.shape((0, 2) if is_nd else 1, high=2)
    if g.name.startswith("Space"):
        x = g.tensor([batch, *(wholes - margins.sum(1)), *rest])
    else:
        x = g.tensor([batch * math.prod(block), *counts, *rest])
    if is_nd:
        g.op(x, block, margins)
    else:
        g.op(x, margins, block_size=block[0])


@generates("SpaceToDepth DepthToSpace")
def depth_blocks(g: Gen) -> None:
    block = g.integer(2, 3)
    scale = [1, block, block, 1] if g.name == "SpaceToDepth" else [1, 1, 1, block * block]
    dims = [dim * factor for dim, factor in zip(g.shape(4, high=2), scale, strict=True)]
    g.op(g.tensor(dims), block_size=block, data_format="NHWC")


@generates("Diag DiagPart")
def diag(g: Gen) -> None:
    dims = g.shape((1, 2), high=3)
    g.op(g.tensor(dims if g.name == "Diag" else dims * 2))


@generates(
    "MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3",
    "MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3",
)
def matrix_diagonals(g: Gen) -> None:
    batch, rows, columns = g.shape((0, 2), high=2), g.dim(1, 4), g.dim(1, 4)
    has_k = g.name[-2] == "V"
    lower, upper = sorted(g.integer(1 - rows, columns - 1) if has_k else 0 for _ in "lu")
    k = [lower, upper] if lower < upper else g.choice([lower, [lower], [lower, upper]])
    longest = min(rows + min(upper, 0), columns - max(lower, 0))
    packed = g.tensor([*batch, *([upper - lower + 1] if lower < upper else []), longest])
    matrices = g.tensor([*batch, rows, columns])
    if g.name.endswith("V2") and lower < upper and dtypes.is_inexact(g.dtype()):
        g.known("TensorFlow's gradient aligns the diagonals as V3 does, and not as the op did")
    if "Part" in g.name:
        g.op(matrices, *([k, g.tensor([])] if has_k else []))
    elif "Set" in g.name:
        g.op(matrices, packed, *([k] if has_k else []))
    else:
        size = [g.choice([rows, -1]), g.choice([columns, -1])]
        g.op(packed, *([k, *size, g.tensor([])] if has_k else []))


@generates("MatrixBandPart")
def band_part(g: Gen) -> None:
    x = g.tensor(rank=(2, 4))
    g.op(x, g.integer(-1, x.shape[-2]), g.integer(-1, x.shape[-1]))
