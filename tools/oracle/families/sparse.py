"""Sparse tensors, sets and feature crosses."""

import math

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array


@generates("SparseToDense")
def to_dense(g: Gen) -> None:
    indices, values, dims = g.sparse(ordered=g.chance(0.8))
    if len(dims) == 1 and g.chance():
        indices = indices[:, 0]
    g.op(indices, dims, values if g.chance(0.8) else g.tensor([]), g.tensor([]))


@generates("SparseFillEmptyRows")
def fill_empty_rows(g: Gen) -> None:
    g.op(*g.sparse(ordered=g.chance()), g.tensor([]))


@generates("SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad")
def fill_empty_rows_grad(g: Gen) -> None:
    count = g.dim()
    g.op(g.permutation(count)[: g.integer(0, count)], g.tensor([count], special=False))


@generates("SparseReshape")
def reshape(g: Gen) -> None:
    indices, _, dims = g.sparse(dtype="int32")
    new = g.choice([[math.prod(dims)], list(dims[::-1]), [1, *dims]])
    if g.chance():
        new[g.integer(0, len(new) - 1)] = -1
    g.op(indices, dims, new)


@generates("SparseReorder")
def reorder(g: Gen) -> None:
    g.op(*g.sparse(ordered=False))


@generates("SparseConcat")
def concat(g: Gen) -> None:
    dims = g.shape((1, 3))
    axis = g.axis(len(dims), valid=True)
    parts = []
    for _ in range(g.integer(2, 3)):
        dims[axis] = g.dim()
        parts.append(g.sparse(dims))
    g.op(*zip(*parts, strict=True), concat_dim=axis)


@generates("SparseSplit")
def split(g: Gen) -> None:
    indices, values, dims = g.sparse()
    axis = g.axis(len(dims), valid=True)
    g.op(axis, indices, values, dims, num_split=g.integer(1, min(3, dims[axis])))


@generates("SparseSlice SparseSliceGrad")
def slice_(g: Gen) -> None:
    indices, values, dims = g.sparse()
    start, size = g.ints([len(dims)], 0, 1), g.ints([len(dims)], 1, 4)
    if g.name == "SparseSlice":
        g.op(indices, values, dims, start, size)
    else:
        inside = ((indices >= start) & (indices < start + size)).all(1)
        g.op(values[inside], indices, start, indices[inside] - start)


@generates("SparseSparseMaximum SparseSparseMinimum SparseAdd")
def sparse_with_sparse(g: Gen) -> None:
    dims = g.shape((1, 3))
    operands = [*g.sparse(dims), *g.sparse(dims)]
    if g.name != "SparseAdd":
        g.op(*operands)
        return
    real = {"complex64": "float32", "complex128": "float64"}.get(g.dtype(), g.dtype())
    g.op(*operands, g.integer(0, 3), Treal=real)


@generates("SparseAddGrad")
def add_grad(g: Gen) -> None:
    indices, _, _ = g.sparse()
    in_a, in_b, kept = (g.bools([len(indices)], 0.7) for _ in range(3))
    total = indices[(in_a ^ in_b) | (in_a & in_b & kept)]
    g.op(g.tensor([len(total)]), indices[in_a], indices[in_b], total)


@generates(
    "SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv SparseTensorDenseAdd",
    tolerance=1e-6,
)
def sparse_with_dense(g: Gen) -> None:
    dims = g.shape((1, 3))
    sparse = g.sparse(dims)
    if "Cwise" in g.name:
        dims = [1 if g.chance(0.3) else dim for dim in dims[g.integer(0, len(dims) - 1) :]]
    g.op(*sparse, g.tensor(dims, 1, 4))


@generates("SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse")
def reduce(g: Gen) -> None:
    indices, _, dims = g.sparse(ordered=g.chance())
    g.op(indices, g.tensor([len(indices)], special=False), dims, g.axes(len(dims)))


@generates("SparseSoftmax", tolerance=1e-6)
def softmax(g: Gen) -> None:
    indices, _, dims = g.sparse(g.shape((2, 3)))
    g.op(indices, g.tensor([len(indices)], special=False), dims)


@generates("SparseTensorDenseMatMul", tolerance=1e-5)
def matmul(g: Gen) -> None:
    rows, inner, columns = g.shape(3)
    a = g.sparse([inner, rows] if g.attr("adjoint_a") else [rows, inner])
    g.op(*a, g.tensor([columns, inner] if g.attr("adjoint_b") else [inner, columns]))


def _rows_of(g: Gen, pool: Array, outer: list[int], *, dense: bool = False) -> list[Array]:
    """A dense or sparse tensor whose rows hold elements of `pool`."""
    dims = [*outer, g.dim(high=4)]
    if dense:
        return [pool[g.indices(dims, len(pool), valid=True)]]
    indices, _, shape = g.sparse(dims)
    return [indices, pool[g.indices([len(indices)], len(pool), valid=True)], shape]


@generates("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation")
def set_operation(g: Gen) -> None:
    pool, outer = g.tensor([4]), g.shape((1, 2), high=2)
    a = _rows_of(g, pool, outer, dense=g.name.startswith("Dense"))
    b = _rows_of(g, pool, outer, dense="ToDense" in g.name)
    g.op(*a, *b, set_operation=g.choice(["a-b", "b-a", "intersection", "union"]))


@generates("SetSize")
def set_size(g: Gen) -> None:
    g.op(*_rows_of(g, g.tensor([3]), g.shape((1, 2), high=2)))


@generates("EditDistance")
def edit_distance(g: Gen) -> None:
    pool, outer = g.tensor([3], special=False), g.shape((1, 2), high=2)
    g.op(*_rows_of(g, pool, outer), *_rows_of(g, pool, outer))


@generates("SerializeSparse SerializeManySparse")
def serialize(g: Gen) -> None:
    indices, values, dims = g.sparse(g.shape((2, 3)))
    triples = g.op(indices, values, dims)
    # A TensorProto can hold strings in two ways, and each side reads both.
    if g.dtype("out_type") == "variant" or g.dtype() == "string":
        g.ignore(0)
    g.call("DeserializeSparse", triples, dtype=values.dtype)


@generates("DeserializeSparse DeserializeManySparse", corrupt=False)
def deserialize(g: Gen) -> None:
    rank = g.integer(1, 2)
    triples = []
    for _ in range(g.integer(1, 2)):
        triples.append(g.call("SerializeSparse", *g.sparse(g.shape(rank))))
        g.ignore(0)
    batch = g.call("Pack", triples)
    g.ignore(0)
    g.op(batch)


def _features(g: Gen, dims: list[int]) -> Array:
    return g.strings(dims) if g.chance() else g.ints(dims)


@generates("SparseCross SparseCrossV2 SparseCrossHashed RaggedCross")
def cross(g: Gen) -> None:
    batch = g.dim(high=3)
    shapes = [[batch, g.dim(high=2)] for _ in range(g.integer(0, 2))]
    indices = [np.argwhere(g.bools(shape, 0.8)) for shape in shapes]
    values = [_features(g, [len(some)]) for some in indices]
    dense = [_features(g, [batch, g.dim(high=2)]) for _ in range(g.integer(int(not shapes), 1))]
    columns = (indices, values, shapes, dense)
    buckets = g.choice([0, 100])
    if g.name == "SparseCrossV2":
        g.op(*columns, g.text())
    elif g.name == "SparseCrossHashed":
        g.op(*columns, buckets, g.chance(), g.ints([2]))
    else:
        kind = "int64" if g.attr("hashed_output") else "string"
        key = g.integer(0, 1 << 40)
        if g.name == "SparseCross":
            inner = "string" if all(x.dtype == object for x in values + dense) else "int64"
            g.op(*columns, num_buckets=buckets, hash_key=key, out_type=kind, internal_type=inner)
            return
        count = g.integer(0, 4) if batch else 0
        letters = "R" + "S" * len(shapes) + "D" * len(dense)
        order = "".join(letters[i] for i in g.permutation(len(letters)))
        ragged = ([_features(g, [count])], [np.array(g.row_splits(count, batch))])
        g.op(
            *ragged,
            *columns,
            input_order=order,
            num_buckets=buckets,
            hash_key=key,
            out_values_type=kind,
        )


@generates("DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput")
def count(g: Gen) -> None:
    dims = g.shape((1, 2), low=1)
    indices, _, _ = g.sparse(dims)
    values = g.ints(dims if g.name.startswith("Dense") else [len(indices)], 0, 4)
    weights = g.ints(values.shape if g.chance() else [0], 1, 3)
    limits = {"minlength": g.choice([-1, 7]), "maxlength": g.choice([-1, -1, 3])}
    if g.name.startswith("Dense"):
        g.op(values, weights, **limits)
    elif g.name.startswith("Sparse"):
        g.op(indices, values, dims, weights, **limits)
    else:
        g.op(g.row_splits(len(values), dims[0]), values, weights, **limits)
