"""Cells that add something to another cell."""

from __future__ import annotations

import hashlib
import operator
from typing import Any

import tailrace.v1 as tf
from tailrace.v1.nn._activations import dropout
from tailrace.v1.nn._cells import LSTMStateTuple, RNNCell, batch_shape


class CellWrapper(RNNCell):
    def __init__(self, cell: Any, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        check_cell(cell)
        self.wrapped_cell = self._cell = cell

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with tf.name_scope(f"{type(self).__name__}ZeroState"):
            return self._cell.zero_state(batch_size, dtype)


def check_cell(cell: Any) -> None:
    if not callable(cell) or not {"state_size", "output_size"} <= set(dir(cell)):
        raise TypeError(f"Expected an RNNCell, but got {cell!r}")


def _all_but_memory(state: Any) -> Any:
    if isinstance(state, LSTMStateTuple):
        return LSTMStateTuple(False, True)
    return not isinstance(state, tf.TensorArray)


def _visited(visitor: Any, state: Any) -> list[bool]:
    """For each tensor of a state, whether dropout applies to it."""
    verdict = visitor(state)
    if tf.nest.is_nested(verdict):
        pairs = zip(tf.nest.flatten(verdict), tf.nest.flatten_up_to(verdict, state), strict=True)
        return [chosen for chosen, part in pairs for _ in tf.nest.flatten(part)]
    if verdict and tf.nest.is_nested(state):
        return [chosen for part in tf.nest._children(state) for chosen in _visited(visitor, part)]
    return [verdict] * len(tf.nest.flatten(state))


class DropoutWrapper(CellWrapper):
    """With `variational_recurrent`, every step and example of a run has the same mask."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
        dropout_state_filter_visitor: Any = None,
    ) -> None:
        super().__init__(cell)
        self._seed = seed
        self._visitor = dropout_state_filter_visitor or _all_but_memory
        self._keep_probs: dict[str, Any] = {}
        given = {"input": input_keep_prob, "state": state_keep_prob, "output": output_keep_prob}
        for role, keep_prob in given.items():
            known = tf.get_static_value(keep_prob)
            if known is not None and not 0 <= known <= 1:
                raise ValueError(f"{role}_keep_prob must be between 0 and 1, but is {known}")
            if known != 1:
                self._keep_probs[role] = keep_prob if known is None else float(known)
        self._draws: dict[str, list[tf.Tensor]] = {}
        if not variational_recurrent:
            return
        sizes = {"input": input_size, "state": cell.state_size, "output": cell.output_size}
        if "input" not in self._keep_probs:
            del sizes["input"]
        if dtype is None or sizes.get("input", 0) is None:
            raise ValueError("variational_recurrent needs a dtype, and input_size to drop inputs")
        for role, size in sizes.items():
            self._draws[role] = [
                tf.random_uniform(batch_shape(1, each), dtype=dtype, seed=self._seed_for(role, i))
                for i, each in enumerate(tf.nest.flatten(size))
            ]

    def _seed_for(self, role: str, index: int) -> int | None:
        if self._seed is None:
            return None
        digest = hashlib.md5(f"{self._seed}{role}_{index}".encode(), usedforsecurity=False)
        return int(digest.hexdigest()[:8], 16) & 0x7FFFFFFF

    def _drop(self, role: str, values: Any) -> Any:
        if (keep_prob := self._keep_probs.get(role)) is None:
            return values
        flat = tf.nest.flatten(values)
        chosen = _visited(self._visitor, values) if role == "state" else [True] * len(flat)
        for i, value in enumerate(flat):
            if chosen[i] and self._draws:
                flat[i] = value / keep_prob * tf.floor(keep_prob + self._draws[role][i])
            elif chosen[i]:
                flat[i] = dropout(value, keep_prob, seed=self._seed_for(role, i))
        return tf.nest.pack_sequence_as(values, flat)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        output, state = self._cell(self._drop("input", inputs), state, scope=scope)
        state = self._drop("state", state)
        return self._drop("output", output), state


class ResidualWrapper(CellWrapper):
    def __init__(self, cell: Any, residual_fn: Any = None) -> None:
        super().__init__(cell)
        self._residual_fn = residual_fn

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        output, state = self._cell(inputs, state, scope=scope)
        if self._residual_fn is not None:
            return self._residual_fn(inputs, output), state
        return tf.nest.map_structure(operator.add, inputs, output), state


class DeviceWrapper(CellWrapper):
    def __init__(self, cell: Any, device: Any) -> None:
        super().__init__(cell)
        self._device = device

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        with tf.device(self._device):
            return self._cell(inputs, state, scope=scope)
