"""The engine's table of ops."""

from __future__ import annotations

import functools
import itertools
import keyword
from collections.abc import Iterable
from typing import Any, NamedTuple

from tailrace import _native
from tailrace.v1._core.dtypes import BY_NUMBER, DType
from tailrace.v1._core.tensor import attr_from_native


class Parameter(NamedTuple):
    """An input or an output. Its dtype is fixed, or an attribute gives it."""

    name: str
    dtype: int
    type_attr: str
    types_attr: str
    length_attr: str
    is_ref: bool

    @property
    def is_list(self) -> bool:
        return bool(self.types_attr or self.length_attr)


class AttrRule(NamedTuple):
    kind: str
    is_list: bool
    is_required: bool
    default: Any
    allowed_types: list[DType]


class Signature:
    def __init__(self, op_type: str, inputs: Any, outputs: Any, attrs: Any) -> None:
        self.inputs = [Parameter(*fields) for fields in inputs]
        self.outputs = [Parameter(*fields) for fields in outputs]
        self.attrs = {
            name: AttrRule(
                kind,
                is_list,
                default is None,
                default and attr_from_native(*default),
                [BY_NUMBER[number] for number in allowed],
            )
            for name, kind, is_list, default, allowed in attrs
        }
        self._op_type = op_type

    def grouped(
        self, parameters: list[Parameter], tensors: Iterable[Any], attrs: dict[str, Any]
    ) -> list[Any]:
        """One tensor, or one list of them, for each of its inputs or each of its outputs."""
        remaining = iter(tensors)

        def take(parameter: Parameter) -> Any:
            if not (name := parameter.length_attr or parameter.types_attr):
                return next(remaining)
            stated = attrs.get(name, self.attrs[name].default)
            return list(
                itertools.islice(remaining, stated if parameter.length_attr else len(stated))
            )

        return list(map(take, parameters))

    @functools.cached_property
    def arguments(self) -> dict[str, str]:
        """From Python's name to the signature's, in the order of a generated function's."""
        inferred = {
            name for p in self.inputs for name in (p.type_attr, p.types_attr, p.length_attr)
        }
        free = [name for name in self.attrs if name not in inferred]
        names = [parameter.name for parameter in self.inputs]
        names += sorted(free, key=lambda name: not self.attrs[name].is_required)
        return {name + "_" * keyword.iskeyword(name): name for name in [*names, "name"]}

    @functools.cached_property
    def results(self) -> Any:
        """The named tuple of an op with several outputs."""
        return NamedTuple(self._op_type, [(each.name, Any) for each in self.outputs])


@functools.cache
def signature_of(op_type: str) -> Signature:
    description = _native.describe_op(op_type)
    if description is None:
        raise ValueError(f"There is no op named '{op_type}'")
    return Signature(op_type, *description)
