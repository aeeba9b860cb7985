"""Writing variables. Each function gives the new value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tailrace.v1._core.apply import op
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.tensor import Tensor
from tailrace.v1._core.variables import Variable

__all__ = [
    "assign", "assign_add", "assign_sub", "count_up_to", "scatter_add", "scatter_div",
    "scatter_max", "scatter_min", "scatter_mul", "scatter_nd_add", "scatter_nd_sub",
    "scatter_nd_update", "scatter_sub", "scatter_update",
]  # fmt: skip


def _is_resource(ref: Any) -> bool:
    return isinstance(ref, Variable) and ref._is_resource


def assign(
    ref: Any,
    value: Any,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Any:
    if _is_resource(ref):
        value = convert_to_tensor(value, ref.dtype)
        if validate_shape is not False:
            ref.shape.assert_is_compatible_with(value.shape)
        return ref._update("AssignVariableOp", value, name=name)
    if isinstance(ref, Tensor) and not ref.dtype._is_ref_dtype:
        return ref.assign(value, name=name)  # type: ignore[attr-defined]  # Only a variable's slice has one.
    return op("Assign", ref, value, validate_shape=validate_shape, name=name)


def _accumulation(op_type: str) -> Callable[..., Any]:
    def function(
        ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None
    ) -> Any:
        if _is_resource(ref):
            return ref._update(
                f"{op_type}VariableOp", convert_to_tensor(value, ref.dtype), name=name
            )
        return op(op_type, ref, value, name=name)

    return function


def _scatter(op_type: str) -> Callable[..., Any]:
    def function(
        ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
    ) -> Any:
        if _is_resource(ref):
            return ref._update(
                f"Resource{op_type}", indices, convert_to_tensor(updates, ref.dtype), name=name
            )
        return op(op_type, ref, indices, updates, name=name)

    return function


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Tensor:
    """Gives the value from before, and fails with OutOfRangeError at the limit."""
    if _is_resource(ref):
        return op("ResourceCountUpTo", ref, limit=limit, T=ref.dtype, name=name)
    return op("CountUpTo", ref, limit=limit, name=name)


assign_add = _accumulation("AssignAdd")
assign_sub = _accumulation("AssignSub")
scatter_update = _scatter("ScatterUpdate")
scatter_add = _scatter("ScatterAdd")
scatter_sub = _scatter("ScatterSub")
scatter_mul = _scatter("ScatterMul")
scatter_div = _scatter("ScatterDiv")
scatter_min = _scatter("ScatterMin")
scatter_max = _scatter("ScatterMax")
scatter_nd_update = _scatter("ScatterNdUpdate")
scatter_nd_add = _scatter("ScatterNdAdd")
scatter_nd_sub = _scatter("ScatterNdSub")
