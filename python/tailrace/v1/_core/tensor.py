"""The nodes and edges of a graph. A graph has one Python object for each."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core import messages
from tailrace.v1._core.dtypes import BY_NUMBER, DType
from tailrace.v1._core.operators import Operand
from tailrace.v1._core.shapes import TensorShape, shape_from

if TYPE_CHECKING:
    from tailrace.v1._core.graph import Graph
    from tailrace.v1._core.session import Session

__all__ = ["Operation", "Tensor"]


def session_for(graph: Graph, session: Session | None) -> Session:
    session = session or tf.get_default_session()
    if session is None:
        raise ValueError(
            "No default session is registered. Use `with sess.as_default()`, or pass `session=sess`"
        )
    if session.graph is not graph:
        raise ValueError("The session's graph is not the one that this tensor or operation is in")
    return session


def attr_from_native(kind: str, value: Any) -> Any:
    if kind.startswith("list("):
        return [attr_from_native(kind[5:-1], item) for item in value]
    if kind == "type":
        return BY_NUMBER[value]
    if kind == "shape":
        return shape_from(value)
    return value[0] if kind == "tensor" else value


class Operation:
    """A node of a graph."""

    def __init__(self, graph: Graph, native: Any) -> None:
        self.graph = graph
        self._native = native
        self.name: str = native.name
        self.outputs = [Tensor(self, output) for output in native.outputs]
        self._is_fetchable = True

    @property
    def type(self) -> str:
        return self._native.type

    @property
    def device(self) -> str:
        return self._native.device

    @property
    def inputs(self) -> list[Tensor]:
        return [self.graph._tensor(output) for output in self._native.inputs]

    @property
    def control_inputs(self) -> list[Operation]:
        return [self.graph._operation(native) for native in self._native.control_inputs]

    @property
    def node_def(self) -> Any:
        return messages.NodeDef.FromString(self._native.node_def())

    @property
    def traceback(self) -> list[tuple[str, int, str]]:
        """The file, line and function that made it, if Python did."""
        origin = self.graph._native.origin_of(self._native)
        return [origin] if origin else []

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    def get_attr(self, name: str) -> Any:
        found = self._native.attr(name)
        if found is None:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'")
        if found[0] in ("shape", "tensor", "func"):
            return getattr(self.node_def.attr[name], found[0])
        return attr_from_native(*found)

    def run(self, feed_dict: Any = None, session: Session | None = None) -> None:
        session_for(self.graph, session).run(self, feed_dict)

    def _set_device(self, device: str) -> None:
        self.graph._native.set_device(self._native, device)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"

    def __str__(self) -> str:
        return str(self.node_def)


class Tensor(Operand):
    """One output of an operation. It has a value only during a run."""

    def __init__(self, op: Operation, native: Any) -> None:
        self.op = op
        self.graph = op.graph
        self.value_index: int = native.index
        self._native = native
        self._dtype = BY_NUMBER[native.dtype]

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def shape(self) -> TensorShape:
        return shape_from(self._native.shape)

    @property
    def device(self) -> str:
        return self.op.device

    def set_shape(self, shape: Any) -> None:
        """Adds to what is known of the shape. Nothing checks it when the graph runs."""
        self.graph._native.refine_shape(self._native, TensorShape(shape)._dims)

    def consumers(self) -> list[Operation]:
        return [self.graph._operation(each) for each in self.graph._native.consumers(self._native)]

    def eval(self, feed_dict: Any = None, session: Session | None = None) -> Any:
        return session_for(self.graph, session).run(self, feed_dict)

    def ref(self) -> Tensor:
        """Itself, since tensors are hashed by identity."""
        return self

    deref = experimental_ref = ref

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            hint = ""
            if name.startswith(("assign", "scatter")) or name in ("initializer", "load"):
                hint = (
                    ". Only a Variable has one: `v = v + 1` makes `v` a new tensor, whereas "
                    "running `v.assign(v + 1)` changes the variable"
                )
            elif name == "numpy":
                hint = ". A tensor of a graph gets its value from `sess.run(tensor)`"
            raise AttributeError(f"'Tensor' object has no attribute '{name}'{hint}")

    def __bool__(self) -> bool:
        raise TypeError(
            "Using a `tf.Tensor` as a Python `bool` is not allowed. Use `if t is not None:` to "
            "test for a tensor, and tf.cond to branch on its value"
        )

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        raise NotImplementedError(
            f"Cannot convert the symbolic tensor {self.name} to a NumPy array; "
            "get its value from `sess.run`"
        )

    def __copy__(self) -> Tensor:
        return self

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"

    def __str__(self) -> str:
        shape = f", shape={self.shape}" if self.shape else ""
        device = f", device={self.device}" if self.device else ""
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name}{device})'
