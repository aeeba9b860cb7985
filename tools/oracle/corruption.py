"""Damages a valid case a little, to find crashes and missing checks."""

import numpy as np

from tools.oracle import dtypes
from tools.oracle.case import Ref, Statement
from tools.oracle.dtypes import Array
from tools.oracle.generator import Gen


def corrupt(g: Gen) -> None:
    """Changes one literal or integer attr of the op under test, if it has any."""
    statement = g.choice(
        [s for s in g.case.statements if s.signature.name == g.name] or g.case.statements
    )
    literals = [
        (operands, i, operand)
        for operands in statement.inputs
        for i, operand in enumerate(operands)
        if not isinstance(operand, Ref)
    ]
    attrs = _free_integer_attrs(statement)
    if attrs and (g.chance(0.25) or not literals):
        name = g.choice(attrs)
        statement.attrs[name] = _damaged_attr(g, statement.attrs[name])
    elif literals:
        operands, i, literal = g.choice(literals)
        operands[i] = _damaged_tensor(g, literal)
    g.case.is_corrupted = bool(attrs or literals)


def _free_integer_attrs(statement: Statement) -> list[str]:
    signature = statement.signature
    counts = {arg.number_attr for arg in signature.inputs + signature.outputs}
    return [n for n, attr in signature.attrs.items() if attr.kind == "int" and n not in counts]


def _damaged_attr(g: Gen, value: int | list[int]) -> int | list[int]:
    if isinstance(value, int):
        return g.choice([-1, 0, value + 7])
    if not value or g.chance():
        return value[:-1] if value and g.chance() else [*value, 1]
    i = g.integer(0, len(value) - 1)
    return [*value[:i], g.choice([-1, 0, value[i] + 7]), *value[i + 1 :]]


def _damaged_tensor(g: Gen, array: Array) -> Array:
    dtype = dtypes.name_of(array.dtype)
    if dtype in ("int32", "int64") and array.size and g.chance(0.4):
        damaged = array.copy()
        damaged.flat[g.integer(0, array.size - 1)] = g.choice([-7, -1, 0, 23])
        return damaged
    shape = list(array.shape)
    axis = g.integer(0, len(shape) - 1)
    if not shape or g.chance(0.25):
        shape.insert(g.integer(0, len(shape)), g.choice([0, 1, 2]))
    elif g.chance(0.35):
        del shape[axis : axis + g.choice([1, len(shape)])]
    else:
        shape[axis] = g.choice([0, abs(shape[axis] - 1), shape[axis] + 1])
    source = array if array.size else dtypes.cast("" if dtype == "string" else 0, dtype)
    return dtypes.cast(np.resize(source, shape), dtype)
