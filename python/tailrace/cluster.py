"""Data-parallel training on MPI, for graphs of `tailrace.v1`.

`mpirun` starts copies of one script, its ranks. Each builds the same graph, and they run these
operations together, in the same order. A script that is started in another way is the only rank.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core.gradients import native_parts
from tailrace.v1.train._hooks import SessionRunHook
from tailrace.v1.train._optimizers import Optimizer

__all__ = ["BroadcastHook", "DistributedOptimizer", "average", "broadcast", "rank", "size"]

_BUCKET_BYTES = 16 << 20


def rank() -> int:
    """From 0 to `size() - 1`."""
    return _native.rank()


def size() -> int:
    return _native.size()


def average(tensors: Sequence[Any], bucket_bytes: int = _BUCKET_BYTES) -> list[Any]:
    """The mean over the ranks of each tensor or IndexedSlices. None stays None."""
    if tf.executing_eagerly():
        raise NotImplementedError("Ranks work together only in a graph, not under eager execution")
    present = [tf.convert_to_tensor_or_indexed_slices(each) for each in tensors if each is not None]
    graph = present[0].graph if present else tf.get_default_graph()
    means = iter(_native.average(graph._native, list(map(native_parts, present)), bucket_bytes))

    def take() -> Any:
        parts = [graph._tensor(part) for part in next(means)]
        return parts[0] if len(parts) == 1 else tf.IndexedSlices(*parts)

    return [None if each is None else take() for each in tensors]


def broadcast(variables: Iterable[tf.Variable] | None = None) -> tf.Operation:
    """Gives the variables, by default the global ones, the values that they have on rank 0."""
    chosen = list(tf.global_variables() if variables is None else variables)
    graph = chosen[0].graph if chosen else tf.get_default_graph()
    return graph._operation(_native.broadcast(graph._native, [each._native for each in chosen]))


class BroadcastHook(SessionRunHook):
    """Broadcasts the global variables once a monitored session has initialised or restored them."""

    def begin(self) -> None:
        self._broadcast = broadcast()

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._broadcast)


class DistributedOptimizer(Optimizer):
    """Takes the steps that `optimizer` would take on the mean of the ranks' losses."""

    def __init__(self, optimizer: Optimizer, bucket_bytes: int = _BUCKET_BYTES) -> None:
        super().__init__(False, optimizer.get_name())
        self._inner = optimizer
        self._bucket_bytes = bucket_bytes
        self._slots, self._others = optimizer._slots, optimizer._others

    def compute_gradients(self, *arguments: Any, **keywords: Any) -> list[tuple[Any, tf.Variable]]:
        """These are already averaged, so they may be clipped before they are applied."""
        gradients, variables = zip(
            *self._inner.compute_gradients(*arguments, **keywords), strict=True
        )
        return list(zip(average(gradients, self._bucket_bytes), variables, strict=True))

    def apply_gradients(self, *arguments: Any, **keywords: Any) -> tf.Operation:
        return self._inner.apply_gradients(*arguments, **keywords)
