"""Writes cases in the format of tests/ops/*/*.cases."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tools.oracle import dtypes
from tools.oracle.case import Operand, Ref, Statement
from tools.oracle.dtypes import Array
from tools.oracle.signature import AttrValue, Shape

_WIDTH = 100
# Stands for a space at which a line may break. Control characters in strings are escaped.
_GAP = "\t"
_COMMA = "," + _GAP
_ESCAPES = {ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t", ord("\\"): "\\\\", 39: "\\'"}


def _string(text: bytes) -> str:
    letters = [_ESCAPES.get(b) or (chr(b) if 32 <= b < 127 else f"\\x{b:02x}") for b in text]
    pieces, piece = [], ""
    for letter in letters:
        if len(piece) > _WIDTH - 30:
            pieces.append(piece)
            piece = ""
        piece += letter
    return _GAP.join(f"'{piece}'" for piece in [*pieces, piece])


def _real(value: Any) -> str:
    """The shortest spelling that reads back as the same value of its dtype."""
    wide = float(value)
    if not math.isfinite(wide):
        return str(wide)
    spellings = (repr(float(f"{wide:.{digits}g}")) for digits in range(1, 18))
    return next(s for s in spellings if type(value)(float(s)) == value).removesuffix(".0")


def _element(value: Any, dtype: str) -> str:
    if dtype == "string":
        return _string(value)
    if dtype == "bool":
        return "true" if value else "false"
    if "complex" in dtype:
        return f"{_real(value.real)}+{_real(value.imag)}j".replace("+-", "-")
    return _real(value) if "float" in dtype else str(int(value))


def shape(dims: Shape) -> str:
    return "[...]" if dims is None else f"[{','.join('?' if d < 0 else str(d) for d in dims)}]"


def _tensor(array: Array, *, with_values: bool = True) -> str:
    dtype = dtypes.name_of(array.dtype)
    if not with_values:
        return dtype + shape(array.shape)
    elements = [_element(value, dtype) for value in array.flat]
    if len(elements) > 4 and len(set(elements)) == 1:
        elements[1:] = ["..."]
    return f"{dtype}{shape(array.shape)}{{{_COMMA.join(elements)}}}"


def tensor(array: Array) -> str:
    return _tensor(array).replace(_GAP, " ")


def _attr(kind: str, value: AttrValue) -> str:
    if kind == "float":
        text = _real(np.float32(value))
        return text + ".0" if text.lstrip("-").isdigit() else text
    if kind == "shape":
        return "shape" + shape(value)
    if kind == "tensor":
        return _tensor(value)
    return _element(value, kind) if kind in ("string", "bool") else str(value)


def written_attrs(statement: Statement) -> list[str]:
    """Those that neither follow from the inputs nor have their default."""
    signature, inferred = statement.signature, set[str]()
    for arg, operands in zip(signature.inputs, statement.inputs, strict=True):
        inferred |= {arg.number_attr, arg.type_list_attr, arg.type_attr if operands else ""}
    written = []
    for name, attr in signature.attrs.items():
        value = statement.attrs[name]
        is_default = value is attr.default or (attr.kind != "tensor" and value == attr.default)
        if name in inferred or (attr.has_default and is_default):
            continue
        if attr.is_list:
            gap = "," if attr.kind == "int" and len(value) < 12 else _COMMA
            written.append(f"{name}=[{gap.join(_attr(attr.kind, item) for item in value)}]")
        else:
            written.append(f"{name}={_attr(attr.kind, value)}")
    return written


def expectation(statement: Statement, results: Sequence[Array], tolerance: float) -> str:
    by_output = dict(zip(statement.fetched, results, strict=True))
    text = _COMMA.join(
        _tensor(by_output[i], with_values=i not in statement.shape_only) if i in by_output else "_"
        for i in range(len(statement.output_dtypes) if results else 0)
    )
    is_inexact = any(dtypes.is_inexact(result.dtype.name) for result in results)
    return f"{text}{_GAP}~ {tolerance:.2g}" if tolerance and is_inexact else text


def _fill(text: str, indent: str) -> list[str]:
    first, *words = text.split(_GAP)
    lines = [indent + first]
    for word in words:
        if len(lines[-1]) + 1 + len(word) > _WIDTH:
            lines.append(indent + "   ")
        lines[-1] += " " + word
    return lines


def _lines(call: str, expected: str, indent: str) -> list[str]:
    if not expected:
        return _fill(call, indent)
    together = _fill(f"{call} -> {expected}", indent)
    if len(together) == 1 and len(together[0]) <= _WIDTH:
        return together
    return _fill(call, indent) + _fill(f"-> {expected}", indent + "  ")


def program(
    statements: Sequence[Statement],
    expectations: Sequence[str],
    *,
    is_block: bool,
    prefix: str = "",
) -> str:
    used = {x for statement in statements for x in statement.operands() if isinstance(x, Ref)}
    names: dict[Ref, str] = {}

    def operand(x: Operand) -> str:
        return names[x] if isinstance(x, Ref) else _tensor(x)

    lines = []
    for statement, expected in zip(statements, expectations, strict=True):
        count = max((x.index + 1 for x in used if x.statement is statement), default=0)
        bound = [Ref(statement, i) for i in range(count)]
        for x in bound:
            names[x] = (
                chr(ord("a") + len(names) % 26) * (1 + len(names) // 26) if x in used else "_"
            )
        arguments = _COMMA.join(
            f"[{_COMMA.join(map(operand, xs))}]" if arg.is_list else operand(xs[0])
            for arg, xs in zip(statement.signature.inputs, statement.inputs, strict=True)
        )
        if attrs := written_attrs(statement):
            arguments += f";{_GAP}{_COMMA.join(attrs)}"
        binding = ", ".join(names[x] for x in bound) + " = " if bound else ""
        call = f"{prefix}{binding}{statement.signature.name}({arguments})"
        lines += _lines(call, expected, "  " if is_block else "")
    return "\n".join(["{", *lines, "}"] if is_block else lines)
