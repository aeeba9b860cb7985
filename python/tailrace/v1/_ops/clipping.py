"""Limits on values and on norms, mostly for gradients."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.composite import IndexedSlices
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.tensor import Tensor

__all__ = [
    "clip_by_average_norm", "clip_by_global_norm", "clip_by_norm", "clip_by_value", "global_norm",
]  # fmt: skip


def _values_of(t: Any) -> Tensor:
    return t.values if isinstance(t, IndexedSlices) else convert_to_tensor(t, name="t")


def _with_values(t: Any, values: Tensor) -> Any:
    return (
        IndexedSlices(values, t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else values
    )


def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    with name_scope(name, "clip_by_value", [t]) as scope:
        return _with_values(
            t, tf.maximum(tf.minimum(_values_of(t), clip_value_max), clip_value_min, scope)
        )


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    with name_scope(name, "clip_by_norm", [t]) as scope:
        values = _values_of(t)
        squares = tf.reduce_sum(values * values, axes, keepdims=True)
        # The root has no finite gradient at zero.
        is_positive = squares > 0
        length = tf.where(
            is_positive, tf.sqrt(tf.where(is_positive, squares, tf.ones_like(squares))), squares
        )
        return _with_values(t, tf.realdiv(values * clip_norm, tf.maximum(length, clip_norm), scope))


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Tensor:
    t = convert_to_tensor(t)
    return clip_by_norm(
        t, clip_norm * tf.cast(tf.size(t), t.dtype), name=name or "clip_by_average_norm"
    )


def global_norm(t_list: Iterable[Any], name: str | None = None) -> Tensor:
    present = [t for t in t_list if t is not None]
    with name_scope(name, "global_norm", present):
        halves = [op("L2Loss", _values_of(t)) for t in present]
        return tf.sqrt(tf.reduce_sum(tf.stack(halves)) * 2, "global_norm")


def clip_by_global_norm(
    t_list: Iterable[Any], clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """Scales them all alike, and also gives their norm before that. An infinite norm gives NaNs."""
    t_list = list(t_list)
    length = global_norm(t_list, name) if use_norm is None else convert_to_tensor(use_norm)
    with name_scope(name, "clip_by_global_norm", t_list):
        limit = convert_to_tensor(clip_norm, dtype_hint=length.dtype)
        scale = limit * tf.minimum(1 / length, 1 / limit) + (length - length)
        return [
            None if t is None else _with_values(t, _values_of(t) * scale) for t in t_list
        ], length
