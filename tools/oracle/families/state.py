"""Ops that read and update variables of both kinds."""

from tools.oracle import Gen, generates
from tools.oracle.case import Ref
from tools.oracle.dtypes import Array
from tools.oracle.families.array import PLAIN_DTYPES, draw_slicing
from tools.oracle.families.indexing import draw_coordinates


def variable_for(g: Gen, value: Array) -> Ref:
    """A variable of the kind that the op under test takes."""
    takes_handle = g.signature.inputs[0].dtype == "resource"
    return g.variable(value) if takes_handle else g.ref_variable(value)


@generates(
    "Assign AssignAdd AssignSub AssignVariableOp AssignAddVariableOp AssignSubVariableOp",
    corrupt=False,
)
def assign(g: Gen) -> None:
    x = g.tensor()
    variable = variable_for(g, x)
    g.op(variable, g.tensor(x.shape))
    g.read(variable)


@generates("VariableShape VarIsInitializedOp IsVariableInitialized")
def ask(g: Gen) -> None:
    g.op(variable_for(g, g.tensor(dtype="dtype" if "dtype" in g.signature.attrs else "int32")))


@generates(
    "ScatterUpdate ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMin ScatterMax",
    "ResourceScatterUpdate ResourceScatterAdd ResourceScatterSub ResourceScatterMul",
    "ResourceScatterDiv ResourceScatterMin ResourceScatterMax",
    tolerance=1e-6,
)
def scatter(g: Gen) -> None:
    x = g.tensor(rank=(1, 3), special=False)
    variable = variable_for(g, x)
    indices = g.indices(g.shape((0, 2), high=3), x.shape[0])
    updates = g.tensor([] if g.chance(0.2) else [*indices.shape, *x.shape[1:]], 1, 3)
    g.op(variable, indices, updates)
    g.read(variable)


@generates(
    "ScatterNdUpdate ScatterNdAdd ScatterNdSub ScatterNdMin ScatterNdMax ResourceScatterNdUpdate",
    "ResourceScatterNdAdd ResourceScatterNdSub ResourceScatterNdMin ResourceScatterNdMax",
)
def scatter_nd(g: Gen) -> None:
    dims = g.shape((1, 3))
    variable = variable_for(g, g.tensor(dims, special=False))
    indices, selected = draw_coordinates(g, dims)
    g.op(variable, indices, g.tensor(selected, special=False))
    g.read(variable)


@generates("StridedSliceAssign ResourceStridedSliceAssign")
def slice_assign(g: Gen) -> None:
    g.dtype(among=PLAIN_DTYPES)
    dims = g.shape()
    variable = variable_for(g, g.tensor(dims))
    bounds, masks, result = draw_slicing(g, dims)
    g.op(variable, *bounds, g.tensor(result), **masks)
    g.read(variable)


@generates("ResourceGather")
def gather(g: Gen) -> None:
    x = g.tensor(rank=(1, 3))
    batch = g.integer(0, x.ndim - 1) if g.chance(0.3) else 0
    indices = g.indices([*x.shape[:batch], *g.shape((0, 2))], x.shape[batch], valid=batch > 0)
    g.op(g.variable(x), indices, batch_dims=batch)


@generates("ResourceGatherNd")
def gather_nd(g: Gen) -> None:
    dims = g.shape((1, 3))
    g.op(g.variable(g.tensor(dims)), draw_coordinates(g, dims)[0])


@generates("CountUpTo ResourceCountUpTo")
def count_up_to(g: Gen) -> None:
    counter = variable_for(g, g.tensor([], 0, 3))
    g.op(counter, limit=g.integer(3, 5))
    g.read(counter)
