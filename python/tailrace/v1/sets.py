"""Sets along the last axis of dense or sparse tensors."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.sparse import _SPARSE, _parts

__getattr__ = lazy_attributes(__name__)


def _combined(a: Any, b: Any, operation: str, is_checked: bool) -> tf.SparseTensor:
    if isinstance(a, _SPARSE) and not isinstance(b, _SPARSE):
        a, b, operation = b, a, {"a-b": "b-a", "b-a": "a-b"}.get(operation, operation)
    first, second = ("Sparse" if isinstance(each, _SPARSE) else "Dense" for each in (a, b))
    inputs = [part for x in (a, b) for part in (_parts(x) if isinstance(x, _SPARSE) else [x])]
    attrs: dict[str, Any] = {"set_operation": operation, "validate_indices": is_checked}
    return tf.SparseTensor(*op(f"{first}To{second}SetOperation", *inputs, **attrs))


def intersection(a: Any, b: Any, validate_indices: bool = True) -> tf.SparseTensor:
    return _combined(a, b, "intersection", validate_indices)


def union(a: Any, b: Any, validate_indices: bool = True) -> tf.SparseTensor:
    return _combined(a, b, "union", validate_indices)


def difference(
    a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True
) -> tf.SparseTensor:
    return _combined(a, b, "a-b" if aminusb else "b-a", validate_indices)


def size(a: Any, validate_indices: bool = True) -> tf.Tensor:
    return op("SetSize", *_parts(a), validate_indices=validate_indices)


set_intersection, set_union, set_difference, set_size = intersection, union, difference, size
