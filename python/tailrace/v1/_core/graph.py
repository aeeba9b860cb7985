"""Graphs, and each thread's default one."""

from __future__ import annotations

import gc
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import tailrace.v1 as tf
from tailrace import _native, errors
from tailrace.v1._core import devices, messages
from tailrace.v1._core.behavior import Behavior
from tailrace.v1._core.tensor import Operation, Tensor

__all__ = ["Graph", "GraphKeys", "executing_eagerly", "get_default_graph", "reset_default_graph"]

_VALID_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\\/>-]*")
_VALID_INNER_NAME = re.compile(r"[A-Za-z0-9_.\\/>-]*")
# Python's collector counts objects, not bytes, so it is in no hurry to free a dropped graph.
_BYTES_WORTH_COLLECTING = 16 << 20


class GraphKeys:
    """The names of the usual collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    TRAINABLE_RESOURCE_VARIABLES = "trainable_resource_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    SUMMARIES = "summaries"
    QUEUE_RUNNERS = "queue_runners"
    TABLE_INITIALIZERS = "table_initializer"
    ASSET_FILEPATHS = "asset_filepaths"
    REGULARIZATION_LOSSES = "regularization_losses"
    SAVERS = "savers"
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"
    UPDATE_OPS = "update_ops"
    LOSSES = "losses"
    SAVEABLE_OBJECTS = "saveable_objects"
    RESOURCES = "resources"
    LOCAL_RESOURCES = "local_resources"
    INIT_OP = "init_op"
    LOCAL_INIT_OP = "local_init_op"
    READY_OP = "ready_op"
    READY_FOR_LOCAL_INIT_OP = "ready_for_local_init_op"
    SUMMARY_OP = "summary_op"
    GLOBAL_STEP = "global_step"
    EVAL_STEP = "eval_step"
    TRAIN_OP = "train_op"


class _PerThread(threading.local):
    """The scopes on one graph that the engine does not keep."""

    def __init__(self) -> None:
        self.variable_scope: Any = None
        self.scope_counts: dict[str, int] = {}
        self.device_functions: tuple[Any, ...] = ()
        self.gradient_names: dict[str, str] = {}


class Graph:
    """Operations, and collections of whatever belongs with them."""

    _constant_bytes: ClassVar[int] = 0  # Of all graphs, since the last collection.
    # Set for the body of a function, which takes tensors from outside through _capture.
    building_function = False
    outer_graph: Graph | None = None

    def __init__(self, _native_graph: Any = None) -> None:
        collect_dropped_graphs()
        self._native = _native_graph or _native.Graph()
        self._operations: dict[int, Operation] = {}
        self._variables: dict[Operation, Any] = {}
        self._collections: dict[Any, list[Any]] = {}
        self._thread = _PerThread()
        self._seed: int | None = None
        self._gradient_rules: dict[str, Any] = {}
        self._kept: list[Any] = []  # What nodes refer to by name, such as Python functions.
        self._unfeedable: set[Tensor] = set()
        self._has_warned_of_growth = False
        self.finalized = False

    def _operation(self, native: Any) -> Operation:
        key = native.key
        if (operation := self._operations.get(key)) is None:
            operation = self._operations[key] = Operation(self, native)
        return operation

    def _tensor(self, native: Any) -> Tensor:
        return self._operation(native.operation).outputs[native.index]

    def _root(self) -> Graph:
        """The graph around every function that this one is inside."""
        return self if self.outer_graph is None else self.outer_graph._root()

    def _capture(self, tensor: Tensor) -> Tensor:
        """What stands here for a tensor that is not this graph's."""
        if isinstance(tensor, tf._core.eager.EagerTensor):
            with self.as_default():
                return tf.constant(tensor.numpy(), tensor.dtype)
        raise ValueError(f"{tensor} must be from the same graph as the other inputs")

    def _check_not_finalized(self) -> None:
        if self.finalized:
            raise RuntimeError("Graph is finalized and cannot be modified.")

    def _check_name(self, name: str) -> None:
        is_inner = self._native.scopes.name_scope and not name.endswith("/")
        if not (_VALID_INNER_NAME if is_inner else _VALID_NAME).fullmatch(name):
            raise ValueError(f"'{name}' is not a valid name for a scope or an operation")

    def finalize(self) -> None:
        self.finalized = True

    def _unsafe_unfinalize(self) -> None:
        self.finalized = False

    @property
    def version(self) -> int:
        return self._native.size

    @property
    def seed(self) -> int | None:
        return self._seed

    @seed.setter
    def seed(self, seed: int | None) -> None:
        self._seed = seed
        # The engine reduces it further, by a divisor of this.
        self._native.set_seed(None if seed is None else int(seed) % (2**31 - 1))

    @contextmanager
    def as_default(self) -> Iterator[Graph]:
        stack = DEFAULTS.graphs
        stack.append(self)
        try:
            yield self
        finally:
            pop_last(stack, self)

    def get_operations(self) -> list[Operation]:
        return [self._operation(native) for native in self._native.operations(0)]

    def get_operation_by_name(self, name: str) -> Operation:
        return self.as_graph_element(name, allow_tensor=False)

    def get_tensor_by_name(self, name: str) -> Tensor:
        return self.as_graph_element(name, allow_operation=False)

    def _element_named(self, name: str) -> Operation | Tensor:
        op_name, colon, index = name.partition(":")
        if colon and not index.isdecimal():
            raise ValueError(f"The name {name!r} is not of the form '<op_name>:<output_index>'")
        native = self._native.find(op_name)
        if native is None or (colon and int(index) >= len(native.outputs)):
            kind = "a Tensor" if colon else "an Operation"
            raise KeyError(f"The name {name!r} refers to {kind} which does not exist in the graph")
        return self._operation(native).outputs[int(index)] if colon else self._operation(native)

    def as_graph_element(
        self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True
    ) -> Any:
        """The Tensor or Operation that `obj` is, names or stands for."""
        if isinstance(obj, (str, bytes)):
            name = obj if isinstance(obj, str) else obj.decode()
            if ":" not in name and not allow_operation:
                raise ValueError(
                    f"The name {name!r} is that of an Operation, not of a Tensor such as '{name}:0'"
                )
            if ":" in name and not allow_tensor:
                raise ValueError(f"The name {name!r} is that of a Tensor, not of an Operation")
            return self._element_named(name)
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        if (allow_tensor and isinstance(obj, Tensor)) or (
            allow_operation and isinstance(obj, Operation)
        ):
            if obj.graph is not self:
                raise ValueError(f"{obj!r} is not an element of this graph")
            return obj
        raise TypeError(f"Cannot convert a {type(obj).__name__} into a Tensor or an Operation")

    def to_dot(self, depth: int | None = None) -> str:
        """The picture that `tailrace draw` makes, in Graphviz's language.

        `depth` is the number of levels of name scopes; by default, as many as read well.
        """
        return str(self._native.to_dot(depth or 0))

    def _repr_svg_(self) -> str | None:
        """For notebooks, which show the plain text if Graphviz is absent or the graph too large."""
        try:
            return str(self._native.to_svg())
        except (errors.NotFoundError, errors.ResourceExhaustedError):
            return None

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        graph_def = messages.GraphDef.FromString(self._native.to_graph_def(False))
        del graph_def.node[: from_version or 0]
        for node in graph_def.node if add_shapes else ():
            outputs = self.get_operation_by_name(node.name).outputs
            node.attr.pop("_output_shapes", None)
            node.attr["_output_shapes"].list.shape.extend(t.shape.as_proto() for t in outputs)
        return graph_def

    def is_feedable(self, tensor: Tensor) -> bool:
        return tensor not in self._unfeedable

    def prevent_feeding(self, tensor: Tensor) -> None:
        self._unfeedable.add(tensor)

    def is_fetchable(self, tensor_or_op: Any) -> bool:
        return getattr(tensor_or_op, "op", tensor_or_op)._is_fetchable

    def prevent_fetching(self, op: Operation) -> None:
        op._is_fetchable = False

    def find_variable(self, name: str) -> tf.Variable | None:
        """The variable called "w" or "w:0", however it was made or imported."""
        native = _native.find_variable(self._native, name)
        return None if native is None else tf.Variable._of(self, native)

    def remove(self, item: Any, with_users: bool = False) -> None:
        """Takes variables or operations out, with whatever served only to compute them.

        That frees their names, their collection entries and their state in every session. If
        anything else uses them, this raises ValueError, or with `with_users` removes that too.
        """
        self._check_not_finalized()
        items = [getattr(each, "op", each) for each in tf.nest.flatten(item)]
        operations = [self.as_graph_element(each, allow_tensor=False) for each in items]
        self._hand_over_collections()
        self._native.remove([operation._native for operation in operations], with_users)
        gone = {op for op in self._operations.values() if op._native.is_removed}
        self._operations = {key: op for key, op in self._operations.items() if op not in gone}
        self._variables = {op: each for op, each in self._variables.items() if op not in gone}
        for entries in self._collections.values():
            entries[:] = [each for each in entries if _operation_in(each) not in gone]

    def _hand_over_collections(self, keys: Iterable[str] | None = None) -> None:
        """Tells the engine of the items that a file can hold."""

        def storable(items: list[Any]) -> Iterator[Any]:
            for item in items:
                if isinstance(item, (str, bytes)):
                    yield item if isinstance(item, bytes) else item.encode()
                elif (operation := _operation_in(item)) and operation.graph is self:
                    yield item._native

        chosen = self.collections if keys is None else keys
        collections = {key: list(storable(self._collections.get(key, []))) for key in chosen}
        _native.set_collections(self._native, collections)

    @property
    def collections(self) -> list[str]:
        return [key for key in self._collections if isinstance(key, str)]

    def get_all_collection_keys(self) -> list[str]:
        return self.collections

    def add_to_collection(self, name: Any, value: Any) -> None:
        self._check_not_finalized()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """With a `scope`, the items at the start of whose names that regular expression matches."""
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def clear_collection(self, name: Any) -> None:
        self._check_not_finalized()
        self._collections.pop(name, None)

    def get_name_scope(self) -> str:
        return self._native.scopes.name_scope.removesuffix("/")

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        unique = self._native.claim_name(self._native.scopes.name_scope + name)
        if not mark_as_used:
            self._native.release_name(unique)
        return unique

    @contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """A name that ends in a slash is entered from the root, and an empty one is the root."""
        scopes = self._native.scopes
        outer = scopes.name_scope
        if name:
            self._check_name(name)
        inner = name or ""
        scopes.name_scope = inner if inner[-1:] in "/" else self.unique_name(inner) + "/"
        try:
            yield scopes.name_scope
        finally:
            scopes.name_scope = outer

    @contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """None leaves all dependencies behind, and any cond or loop as well."""
        scopes = self._native.scopes
        saved = scopes.copy()
        if control_inputs is None:
            scopes.clear_controls()
        else:
            scopes.add_controls([self._control(each)._native for each in control_inputs])
        try:
            yield
        finally:
            scopes.restore_controls(saved)

    def _control(self, item: Any) -> Operation:
        if isinstance(item, (tf.IndexedSlices, tf.SparseTensor)):
            item = item.values
        if isinstance(item, Tensor) and item.graph is not self:
            item = self._capture(item)
        element = self.as_graph_element(item)
        return element.op if isinstance(element, Tensor) else element

    @contextmanager
    def device(self, device_name_or_function: Any) -> Iterator[None]:
        """Operations that the device does not run, or that ask for an absent one, use the CPU."""
        scopes, thread = self._native.scopes, self._thread
        saved = scopes.device, thread.device_functions
        if device_name_or_function is None:
            scopes.device, thread.device_functions = "", ()
        elif callable(device_name_or_function):
            thread.device_functions = (device_name_or_function, *thread.device_functions)
        else:
            scopes.device = devices.merged(scopes.device, device_name_or_function)
        try:
            yield
        finally:
            scopes.device, thread.device_functions = saved

    @contextmanager
    def colocate_with(self, op: Any, ignore_existing: bool = False) -> Iterator[None]:
        with self.device(None), self.device(getattr(op, "device", "")):
            yield

    @contextmanager
    def gradient_override_map(self, op_type_map: dict[str, str]) -> Iterator[None]:
        """New operations of these types take the gradients registered under those names."""
        outer = self._thread.gradient_names
        self._thread.gradient_names = outer | op_type_map
        try:
            yield
        finally:
            self._thread.gradient_names = outer


def _operation_in(item: Any) -> Operation | None:
    if isinstance(item, (Tensor, tf.Variable)):
        return item.op
    return item if isinstance(item, Operation) else None


def collect_dropped_graphs() -> None:
    if Graph._constant_bytes > _BYTES_WORTH_COLLECTING:
        Graph._constant_bytes = 0
        gc.collect()


def pop_last(stack: list[Any], item: Any) -> None:
    """An InteractiveSession may leave the stacks out of turn."""
    del stack[-1 - stack[::-1].index(item)]


class _Defaults(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Graph | None] = []  # None stands for eager execution.
        self.sessions: list[Any] = []
        self.implicit_graph: Graph | None = None


DEFAULTS = _Defaults()


def get_default_graph() -> Graph:
    if DEFAULTS.graphs and (graph := DEFAULTS.graphs[-1]) is not None:
        return graph
    if DEFAULTS.implicit_graph is None:
        DEFAULTS.implicit_graph = Graph()
    return DEFAULTS.implicit_graph


def reset_default_graph() -> None:
    if DEFAULTS.graphs:
        raise AssertionError(
            "Do not use tf.reset_default_graph() to clear nested graphs. Leave the `with` block "
            "or close the InteractiveSession first, or make a new graph with tf.Graph()."
        )
    DEFAULTS.implicit_graph = None
    collect_dropped_graphs()


def executing_eagerly() -> bool:
    return DEFAULTS.graphs[-1] is None if DEFAULTS.graphs else Behavior.eager
