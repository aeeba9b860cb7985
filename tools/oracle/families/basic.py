"""Ops that pass values on, and a program with a variable."""

from tools.oracle import Gen, generates


@generates("Identity")
def identity(g: Gen) -> None:
    g.op(g.tensor())


@generates("IdentityN")
def identity_n(g: Gen) -> None:
    g.op([g.tensor() for _ in range(g.integer(1, 3))])


@generates("ReadVariableOp")
def read_variable(g: Gen) -> None:
    value = g.tensor()
    variable = g.variable(value)
    g.op(variable)
    g.call("AssignVariableOp", variable, g.tensor(value.shape))
    g.op(variable)
