"""Ragged tensors."""

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array


def _ragged(g: Gen, levels: int, dtype: str) -> tuple[list[list[int]], Array]:
    """The nested splits and the values of a ragged tensor."""
    splits, rows = [], g.dim(high=3)
    for _ in range(levels):
        items = g.dim(high=5) if rows else 0
        splits.append(g.row_splits(items, rows))
        rows = items
    return splits, g.tensor([rows, *g.shape((0, 1), high=2)], dtype=dtype)


@generates("RaggedGather")
def gather(g: Gen) -> None:
    splits, values = _ragged(g, g.integer(1, 2), "Tvalues")
    indices = g.indices(g.shape((0, 2), high=3), len(splits[0]) - 1)
    g.op(splits, values, indices, OUTPUT_RAGGED_RANK=len(splits) + indices.ndim - 1)


@generates("RaggedRange")
def ragged_range(g: Gen) -> None:
    rows = g.dim(high=3)
    starts, limits = (g.ints(g.choice([[], [rows]]), -3, 3) for _ in "sl")
    deltas = g.pick(g.choice([[], [rows]]), [1, 2, -1, 1.5, -2.5])
    g.op(starts, limits, deltas)


@generates("RaggedTensorToSparse")
def to_sparse(g: Gen) -> None:
    g.op(*_ragged(g, g.integer(1, 2), "T"))


@generates("RaggedTensorToTensor")
def to_tensor(g: Gen) -> None:
    splits, values = _ragged(g, g.integer(1, 2), "T")
    outer = [g.choice([-1, g.dim(high=4)]) for _ in range(len(splits) + 1)]
    shape = [*outer, *values.shape[1:]] if g.chance(0.7) else -1
    default = g.tensor(g.choice([(), values.shape[1:]]))
    if g.chance():
        g.op(shape, values, default, splits, row_partition_types=["ROW_SPLITS"] * len(splits))
        return
    ids = [np.repeat(np.arange(len(level) - 1), np.diff(level)) for level in splits]
    kinds = ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * len(splits)
    g.op(shape, values, default, [len(splits[0]) - 1, *ids], row_partition_types=kinds)


@generates("RaggedFillEmptyRows")
def fill_empty_rows(g: Gen) -> None:
    rows = g.dim(1)
    ids = np.sort(g.indices([g.dim()], rows))
    g.op(ids, g.tensor(ids.shape), rows, g.tensor([]))


@generates("RaggedTensorToVariant", corrupt=False)
def to_variant(g: Gen) -> None:
    splits, values = _ragged(g, g.integer(0, 2), "Tvalues")
    levels, splits_type = len(splits), g.dtype("Tsplits")
    encoded = g.op(splits, values)
    g.ignore(0)
    g.call(
        "RaggedTensorFromVariant",
        encoded,
        input_ragged_rank=-1,
        output_ragged_rank=levels,
        Tvalues=values.dtype,
        Tsplits=splits_type,
    )


@generates("RaggedTensorFromVariant RaggedTensorToVariantGradient", corrupt=False)
def from_variant(g: Gen) -> None:
    splits, values = _ragged(g, g.integer(1, 2), "Tvalues")
    typed = [np.array(level, g.dtype("Tsplits")) for level in splits]
    batched = g.chance()
    encoded = g.call("RaggedTensorToVariant", typed, values, batched_input=batched)
    g.ignore(0)
    if g.name == "RaggedTensorFromVariant":
        g.op(encoded, input_ragged_rank=len(splits) - batched, output_ragged_rank=len(splits))
    else:
        g.op(encoded, splits[0], values.shape)
