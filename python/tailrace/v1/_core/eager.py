"""Eager execution: tensors that have their values, and the tape that differentiates them."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core.dtypes import BY_NUMBER, DType
from tailrace.v1._core.graph import Graph, executing_eagerly, get_default_graph
from tailrace.v1._core.signatures import signature_of
from tailrace.v1._core.tensor import Tensor

__all__ = ["GradientTape"]


class EagerTensor(Tensor):
    """A tensor that belongs to no graph."""

    graph = None  # type: ignore[assignment]
    name = ""
    _variable: tf.Variable | None = None  # If it is a variable's handle.

    def __init__(self, native: Any) -> None:
        self._native = native
        self._dtype = BY_NUMBER[native.dtype]

    @classmethod
    def of(cls, array: Any, dtype: DType) -> EagerTensor:
        return cls(_native.TensorHandle(array, dtype.as_datatype_enum))

    @property
    def device(self) -> str:
        return self._native.device

    @property
    def backing_device(self) -> str:
        return self._native.backing_device

    def numpy(self) -> Any:
        return self._native.numpy()

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return self.numpy()

    def set_shape(self, shape: Any) -> None:
        self.shape.assert_is_compatible_with(shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        return np.asarray(self.numpy(), dtype or self.dtype.as_numpy_dtype)

    def __len__(self) -> int:
        return len(np.empty(self.shape.as_list(), np.void))

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __float__(self) -> float:
        return float(self.numpy().item())

    def __index__(self) -> int:
        return self.numpy().__index__()

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec)

    def _shown(self, show: Any) -> str:
        if not self.dtype.is_numpy_compatible:
            return "<unprintable>"
        value = self.numpy()
        text = show(value) if isinstance(value, np.ndarray) else str(value)
        return f"\n{text}" if "\n" in text else text

    def __repr__(self) -> str:
        return (
            f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={self._shown(repr)}>"
        )

    def __str__(self) -> str:
        return f"tf.Tensor({self._shown(str)}, shape={self.shape}, dtype={self.dtype.name})"


@functools.cache
def library() -> Any:
    """A graph with the functions of eager datasets, which outlast any one context."""
    return _native.Graph()


@functools.cache
def context() -> Any:
    made = _native.Context()
    made.add_functions(library())
    return made


@functools.cache
def home() -> tf.Session:
    """Eager variables live in its graph, so that optimizers and savers serve them too."""
    graph = Graph()
    graph._has_warned_of_growth = True
    return tf.Session(graph=graph)


def is_home(graph: Graph) -> bool:
    return home.cache_info().currsize > 0 and graph is home().graph


class _Step(NamedTuple):
    op_type: str
    inputs: list[Any]
    attrs: dict[str, Any]
    outputs: list[Tensor]


class _Recording(threading.local):
    def __init__(self) -> None:
        self.tapes: list[GradientTape] = []


_recording = _Recording()


def execute(op_type: str, inputs: list[Any], attrs: dict[str, Any]) -> list[Tensor]:
    """Takes tensors, lists of them, and attributes as the engine does."""
    tensors = tf.nest.flatten(inputs)
    for tensor in tensors:
        if not isinstance(tensor, EagerTensor):
            raise TypeError(f"{tensor!r} belongs to a graph, so it cannot be used eagerly")
    device = get_default_graph()._native.scopes.device
    handles = context().execute(op_type, [tensor._native for tensor in tensors], attrs, device)
    outputs: list[Tensor] = [EagerTensor(handle) for handle in handles]
    for tape in _recording.tapes:
        tape._record(_Step(op_type, tensors, attrs, outputs))
    return outputs


def add_rule(name: str, rule: Any) -> None:
    for tape in _recording.tapes:
        tape._rules[name] = rule


def evaluate(wanted: list[Tensor], known: dict[Tensor, Tensor]) -> list[Tensor]:
    """Runs what these tensors of a graph need, op by op. `known` has the values so far."""
    pending = list(wanted)
    while pending:
        if pending[-1] in known:
            pending.pop()
            continue
        operation = pending[-1].op
        if missing := [tensor for tensor in operation.inputs if tensor not in known]:
            pending += missing
            continue
        inputs = [known[tensor] for tensor in operation.inputs]
        outputs = execute(operation.type, inputs, operation._native.attrs())
        known.update(zip(operation.outputs, outputs, strict=True))
    return [known[tensor] for tensor in wanted]


class GradientTape:
    """Records eager ops, and has them differentiated as a graph. In a graph it is tf.gradients."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._watches_variables = watch_accessed_variables
        self.reset()

    def reset(self) -> None:
        self._steps: list[_Step] = []
        self._rules: dict[str, Any] = {}
        self._tracked: dict[Tensor, None] = {}

    def __enter__(self) -> GradientTape:
        _recording.tapes.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _recording.tapes.remove(self)

    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        before = _recording.tapes
        _recording.tapes = [tape for tape in before if tape is not self]
        try:
            yield
        finally:
            _recording.tapes = before

    def watch(self, tensor: Any) -> None:
        for each in tf.nest.flatten(tensor):
            self._tracked[getattr(each, "handle", each)] = None

    def watched_variables(self) -> tuple[tf.Variable, ...]:
        return tuple(v for t in self._tracked if (v := getattr(t, "_variable", None)) is not None)

    def _record(self, step: _Step) -> None:
        for tensor in step.inputs if self._watches_variables else ():
            if tensor._variable is not None and tensor._variable.trainable:
                self._tracked[tensor] = None
        if step.outputs and any(tensor in self._tracked for tensor in step.inputs):
            self._steps.append(step)
            self._tracked.update(dict.fromkeys(step.outputs))

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = "none",
    ) -> Any:
        ys, xs = tf.nest.flatten(target), tf.nest.flatten(sources)
        dys = None if output_gradients is None else tf.nest.flatten(output_gradients)
        if not executing_eagerly():
            found = tf.gradients(ys, xs, dys, unconnected_gradients=unconnected_gradients)
            return tf.nest.pack_sequence_as(sources, found)

        symbols: dict[Tensor, Tensor] = {}

        def symbol(value: Any) -> Tensor:
            value = getattr(value, "handle", value)
            if value not in symbols:
                symbols[value] = tf.placeholder(value.dtype, value.shape)
            return symbols[value]

        dys = dys and [tf.convert_to_tensor(dy, y.dtype) for dy, y in zip(dys, ys, strict=True)]
        with Graph().as_default() as graph:
            graph._gradient_rules = self._rules
            for op_type, inputs, attrs, outputs in self._steps:
                signature = signature_of(op_type)
                arguments = signature.grouped(signature.inputs, map(symbol, inputs), attrs)
                node = tf._core.apply.add_node(graph, op_type, arguments, attrs, None)
                for value, output in zip(outputs, node.outputs, strict=True):
                    output.set_shape(value.shape)
                    symbols[value] = output
            initial = dys and list(map(symbol, dys))
            found = tf.gradients(list(map(symbol, ys)), list(map(symbol, xs)), initial)
            found = [None if each is None else tf.convert_to_tensor(each) for each in found]
        known = {output: value for value, output in symbols.items()}
        results: list[Tensor | None] = []
        with self.stop_recording():
            for x, gradient in zip(xs, found, strict=True):
                if gradient is not None and getattr(x, "handle", x) in self._tracked:
                    results += evaluate([gradient], known)
                else:
                    results.append(tf.zeros_like(x) if unconnected_gradients == "zero" else None)
        return tf.nest.pack_sequence_as(sources, results)
