"""Python code as a function of a graph's library."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import eager
from tailrace.v1._core.graph import Graph, executing_eagerly, get_default_graph
from tailrace.v1._core.tensor import Tensor

# A constant up to this size is copied into a function, so that shapes can follow from its value.
_LARGEST_COPIED = 64


class FunctionGraph(Graph):
    """The body of a function. A tensor from outside becomes a further argument."""

    building_function = True

    def __init__(self) -> None:
        super().__init__()
        outer = self.outer_graph = get_default_graph()
        self._collections = outer._collections
        self.seed = outer.seed
        self._stand_ins: dict[int, tuple[Tensor, Tensor]] = {}
        self.captured: list[Tensor] = []
        self.capture_arguments: list[Tensor] = []

    @contextmanager
    def _at_top(self) -> Iterator[None]:
        with self.as_default(), self.control_dependencies(None), self.name_scope(None):
            yield

    def own(self, tensor: Tensor) -> Tensor:
        return tensor if tensor.graph is self else self._capture(tensor)

    def _capture(self, tensor: Tensor) -> Tensor:
        if id(tensor) not in self._stand_ins:
            with self._at_top():
                self._stand_ins[id(tensor)] = tensor, self._stand_in_for(tensor)
        return self._stand_ins[id(tensor)][1]

    def _stand_in_for(self, tensor: Tensor) -> Tensor:
        if tensor.dtype._is_ref_dtype:
            raise TypeError(
                f"A function of a dataset cannot change the reference variable '{tensor.name}'; "
                "make it with use_resource=True"
            )
        is_handle = tensor.dtype in (tf.resource, tf.variant)
        size = tensor.shape.num_elements()
        if not is_handle and size is not None and size <= _LARGEST_COPIED:
            value = tf.get_static_value(tensor)
            if value is not None:
                return tf.constant(value, tensor.dtype)
        argument = tf.placeholder(tensor.dtype, tensor.shape, "captured")
        if is_handle and not isinstance(tensor, eager.EagerTensor):
            _native.copy_contents(self._native, argument._native, tensor._native)
        self.captured.append(tensor)
        self.capture_arguments.append(argument)
        return argument


class Function:
    """A part of `graph` as the value of an op's attribute, in the default graph or eagerly."""

    def __init__(
        self, name: str, graph: Graph, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> None:
        natives = [[tensor._native for tensor in tensors] for tensors in (inputs, outputs)]
        function = _native.make_function(graph._native, name, *natives)
        self.name: str = function.name
        if executing_eagerly():
            function.add_to(eager.library())
            function.add_to(carrier := _native.Graph())
            eager.context().add_functions(carrier)
        else:
            function.add_to(get_default_graph()._native)
