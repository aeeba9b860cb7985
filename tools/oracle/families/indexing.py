"""Ops that find, pick and replace elements by index."""

import math

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array
from tools.oracle.families.array import PLAIN_DTYPES


@generates("Gather")
def gather(g: Gen) -> None:
    x = g.tensor(rank=(1, 3))
    g.op(x, g.indices(g.shape((0, 2)), x.shape[0]))


@generates("GatherV2")
def gather_v2(g: Gen) -> None:
    x = g.tensor(rank=(1, 4))
    axis = g.integer(0, x.ndim - 1)
    batch = g.integer(0, axis) if g.chance() else 0
    indices = g.indices([*x.shape[:batch], *g.shape((0, 2), high=3)], x.shape[axis])
    if batch < indices.ndim and g.chance(0.2):
        batch -= indices.ndim
    g.op(x, indices, axis - x.ndim if g.chance(0.3) else axis, batch_dims=batch)


def draw_coordinates(g: Gen, dims: list[int]) -> tuple[Array, list[int]]:
    """Indices for the GatherNd and ScatterNd families, and the shape of what they select."""
    depth, outer = g.integer(1, len(dims)), g.shape((1, 2), high=3)
    return g.indices([*outer, depth], dims[:depth]), outer + dims[depth:]


@generates("GatherNd")
def gather_nd(g: Gen) -> None:
    policy = g.choice(["", "", "ERROR", "IGNORE"])
    # TensorFlow refuses to take even empty slices from an empty tensor.
    dims = g.shape((1, 4), low=1)
    g.op(g.tensor(dims), draw_coordinates(g, dims)[0], bad_indices_policy=policy)


@generates(
    "ScatterNd ScatterNdNonAliasingAdd TensorScatterUpdate TensorScatterAdd TensorScatterSub",
    "TensorScatterMin TensorScatterMax",
)
def scatter_nd(g: Gen) -> None:
    dims = g.shape((1, 3))
    indices, selected = draw_coordinates(g, dims)
    updates = g.tensor(selected, special=False)
    policy = g.choice(["", "", "ERROR", "IGNORE"])
    if g.name == "ScatterNd":
        g.op(indices, updates, dims, bad_indices_policy=policy)
    else:
        g.op(g.tensor(dims, special=False), indices, updates, bad_indices_policy=policy)


@generates("InplaceUpdate InplaceAdd InplaceSub")
def inplace(g: Gen) -> None:
    g.dtype(among=PLAIN_DTYPES)
    x = g.tensor(g.shape((1, 3), low=1))
    rows = g.ints([g.dim()], -4, 4)
    g.op(x, rows, g.tensor([len(rows), *x.shape[1:]]))


@generates("DynamicPartition")
def dynamic_partition(g: Gen) -> None:
    x, count = g.tensor(), g.integer(1, 3)
    g.op(x, g.indices(x.shape[: g.integer(0, x.ndim)], count), num_partitions=count)


@generates("DynamicStitch ParallelDynamicStitch", corrupt=False)
def dynamic_stitch(g: Gen) -> None:
    # Rows that no index names are undefined in TensorFlow, so each is named once.
    each = g.shape((0, 2))
    shapes = [g.shape((0, 2), high=3) for _ in range(g.integer(1, 3))]
    unused = g.permutation(sum(math.prod(shape) for shape in shapes))
    indices = [g.ints(shape) for shape in shapes]
    for some in indices:
        some.flat[:] = [unused.pop() for _ in range(some.size)]
    g.op(indices, [g.tensor(shape + each) for shape in shapes])


@generates("Unique UniqueWithCounts")
def unique(g: Gen) -> None:
    g.op(g.tensor([g.dim(high=9)], 0, 3, special=True))


@generates("UniqueV2 UniqueWithCountsV2")
def unique_along_axis(g: Gen) -> None:
    values = g.tensor([2], special=False)
    x = values[g.indices(g.shape((1, 3), high=3), 2, valid=True)]
    g.op(x, [] if x.ndim == 1 and g.chance() else [g.axis(x.ndim)])


@generates("ListDiff")
def list_diff(g: Gen) -> None:
    values = g.tensor([4], special=False)
    g.op(*(values[g.indices([g.dim()], 4, valid=True)] for _ in "xy"))


@generates("UnravelIndex", corrupt=False)
def unravel_index(g: Gen) -> None:
    dims = g.shape((1, 3), low=1)
    g.op(g.indices(g.shape((0, 1), low=1), math.prod(dims), valid=True), dims)


@generates("Fingerprint")
def fingerprint(g: Gen) -> None:
    g.op(g.tensor(rank=(1, 3)), "farmhash64")
