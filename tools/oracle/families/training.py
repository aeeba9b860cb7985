"""The optimizers, each in up to four forms."""

from tools.oracle import Gen, generates
from tools.oracle.families.state import variable_for

_DENSE = "GradientDescent Adam AdaMax AddSign PowerSign"
_BOTH = (
    "Momentum Adagrad AdagradV2 AdagradDA Adadelta RMSProp CenteredRMSProp Ftrl FtrlV2 "
    "ProximalGradientDescent ProximalAdagrad"
)
_OPS = [
    *(f"{kind}Apply{name}" for kind in ("", "Resource") for name in f"{_DENSE} {_BOTH}".split()),
    *(f"{kind}SparseApply{name}" for kind in ("", "Resource") for name in _BOTH.split()),
    "ResourceApplyAdamWithAmsgrad ResourceApplyKerasMomentum ResourceSparseApplyKerasMomentum",
]
# Bounds that keep what stands under a root positive.
_BOUNDS = {"var": (-2, 2), "m": (-2, 2), "mg": (-0.5, 0.5), "linear": (-2, 2)}


@generates(*_OPS, tolerance=1e-5)
def optimizer(g: Gen) -> None:
    is_sparse = "Sparse" in g.name
    dims = g.shape((1, 2) if is_sparse else (0, 2), low=int(is_sparse))
    rows = g.indices([g.dim(high=3)], dims[0]) if is_sparse else None
    inputs: list[object] = []
    variables = []
    for arg in g.signature.inputs:
        if arg.is_ref or arg.dtype == "resource":
            variables.append(variable_for(g, g.tensor(dims, *_BOUNDS.get(arg.name, (1, 2)))))
            inputs.append(variables[-1])
        elif arg.name in ("grad", "delta"):
            inputs.append(g.tensor(dims if rows is None else [len(rows), *dims[1:]], -2, 2))
        elif arg.name == "indices":
            inputs.append(rows)
        elif arg.name == "global_step":
            inputs.append(g.integer(1, 3))
        elif arg.name == "lr_power":
            inputs.append(g.choice([-0.5, -0.25]))
        else:
            inputs.append(0 if arg.name == "l1" and g.chance(0.3) else g.real(0.125, 0.75))
    g.op(*inputs)
    for variable in variables:
        g.read(variable)
