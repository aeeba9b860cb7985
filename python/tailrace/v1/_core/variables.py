"""Variables: state that lasts from run to run."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import eager
from tailrace.v1._core.apply import op
from tailrace.v1._core.behavior import Behavior
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.dtypes import BY_NUMBER, DType
from tailrace.v1._core.graph import Graph, GraphKeys, executing_eagerly, get_default_graph
from tailrace.v1._core.operators import Operand
from tailrace.v1._core.scopes import get_collection, graph_of, init_scope, name_scope
from tailrace.v1._core.shapes import TensorShape, shape_from
from tailrace.v1._core.tensor import Operation, Tensor, session_for

__all__ = [
    "Variable", "VariableAggregation", "VariableSynchronization", "all_variables",
    "assert_variables_initialized", "global_variables", "global_variables_initializer",
    "initialize_all_tables", "initialize_all_variables", "initialize_local_variables",
    "initialize_variables", "is_variable_initialized", "local_variables",
    "local_variables_initializer", "model_variables", "moving_average_variables",
    "report_uninitialized_variables", "tables_initializer", "trainable_variables",
    "variables_initializer",
]  # fmt: skip


class VariableSynchronization(enum.Enum):
    AUTO, NONE, ON_WRITE, ON_READ = range(4)


class VariableAggregation(enum.Enum):
    NONE, SUM, MEAN, ONLY_FIRST_REPLICA = range(4)


def _scatter(function: str) -> Callable[..., Tensor]:
    def method(
        self: Variable, sparse_delta: Any, use_locking: bool = False, name: Any = None
    ) -> Tensor:
        return getattr(tf, function)(self, sparse_delta.indices, sparse_delta.values, name=name)

    return method


class Variable(Operand):
    """Each Session has a value of its own for it.

    `v + 1` is a new tensor and changes nothing. `v.assign(v + 1)` is an operation that changes the
    variable each time that it is run.
    """

    constraint: Callable[[Tensor], Tensor] | None = None
    synchronization = VariableSynchronization.AUTO
    aggregation = VariableAggregation.NONE

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: str | None = None,
        constraint: Callable[[Tensor], Tensor] | None = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: Any = None,
    ) -> None:
        if initial_value is None:
            raise ValueError("A Variable needs an initial_value")
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        if use_resource is None:
            use_resource = tf.get_variable_scope().use_resource
        if use_resource is None:
            use_resource = Behavior.resource_variables
        if shape is None and not validate_shape:
            shape = TensorShape(None)

        def first_value() -> Tensor:
            with name_scope("Initializer") if callable(initial_value) else nullcontext():
                given = initial_value() if callable(initial_value) else initial_value
            value = convert_to_tensor(given, dtype, "initial_value")
            if shape is None and not value.shape.is_fully_defined():
                raise ValueError(f"initial_value must have a shape specified: {value}")
            return value

        with init_scope() if get_default_graph().building_function else nullcontext():
            if executing_eagerly():
                self._make_eagerly(first_value(), shape, name, trainable)
            else:
                graph = graph_of([initial_value])
                self._make(graph, first_value, shape, name, trainable, use_resource)
        self.constraint = constraint
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        self.graph.add_to_collections(
            keys + [GraphKeys.TRAINABLE_VARIABLES] * bool(trainable), self
        )

    def _make(
        self,
        graph: Graph,
        first_value: Callable[[], Tensor],
        shape: Any,
        name: str | None,
        *flags: Any,
    ) -> None:
        def build() -> Any:
            value = first_value()
            if value.graph is not graph:
                value = graph._capture(value)
            if shape is not None:
                value = op("PlaceholderWithDefault", value, shape=shape)
            return value._native

        graph._check_not_finalized()
        graph._check_name(name := name or "Variable")
        with graph.as_default():
            self._adopt(graph, _native.make_variable(graph._native, name, *map(bool, flags), build))
        for choose in graph._thread.device_functions:
            self.op._set_device(str(choose(self.op) or ""))

    def _make_eagerly(self, value: Tensor, shape: Any, name: str | None, trainable: bool) -> None:
        graph = eager.home().graph
        self._make(
            graph, lambda: tf.placeholder(value.dtype, value.shape), shape, name, trainable, True
        )
        self.assign(value)

    def _adopt(self, graph: Graph, native: Any) -> None:
        self._native = native
        self.graph = graph
        self.handle = graph._tensor(native.handle)
        self.op: Operation = self.handle.op
        self._is_resource: bool = native.is_resource
        self._is_eager = eager.is_home(graph)
        if self._is_eager:
            handle = eager.EagerTensor(native.handle_in(eager.home()._native))
            handle._variable = self
            self.handle = handle
        graph._variables[self.op] = self

    @staticmethod
    def _of(graph: Graph, native: Any) -> Variable:
        """The one object for a variable that the engine has."""
        if (variable := graph._variables.get(graph._tensor(native.handle).op)) is None:
            variable = object.__new__(Variable)
            variable._adopt(graph, native)
        return variable

    @property
    def name(self) -> str:
        return f"{self.op.name}:0"

    @property
    def _shared_name(self) -> str:
        return self.op.name

    @property
    def dtype(self) -> DType:
        return BY_NUMBER[self._native.dtype] if self._is_resource else self.handle.dtype

    @property
    def shape(self) -> TensorShape:
        return shape_from(self._native.shape)

    @property
    def device(self) -> str:
        return self.op.device

    @property
    def trainable(self) -> bool:
        return self._native.trainable

    @property
    def initializer(self) -> Operation:
        if (native := self._native.initializer) is None:
            raise ValueError(f"The imported variable '{self.name}' has no initializer")
        return self.graph._operation(native)

    @property
    def initial_value(self) -> Tensor:
        return self.initializer.inputs[1]

    def set_shape(self, shape: Any) -> None:
        if self._is_resource:
            self.shape.assert_is_compatible_with(shape)
        else:
            self.handle.set_shape(shape)
            self.value().set_shape(shape)

    def _as_graph_element(self) -> Tensor:
        if not self._is_resource:
            return self.handle
        if (read := self._native.read) is not None:
            return self.graph._tensor(read)
        with self.graph.control_dependencies(None):
            return self.value()

    def value(self) -> Tensor:
        """What it stands for as an op's input."""
        if self._is_resource:
            value = op("ReadVariableOp", self.handle, dtype=self.dtype)
            value.set_shape(self.shape)
            return value
        read = self._native.read
        return self.handle if read is None else self.graph._tensor(read)

    def read_value(self) -> Tensor:
        """A new read, which waits for the current control dependencies."""
        return self.value() if self._is_resource else op("Identity", self.handle, name="read")

    def initialized_value(self) -> Tensor:
        if self._is_eager:
            return self.value()
        with self.graph.as_default(), self.graph.control_dependencies(None):
            return tf.cond(
                is_variable_initialized(self), self.read_value, lambda: self.initial_value
            )

    def is_initialized(self, name: str | None = None) -> Tensor:
        return is_variable_initialized(self)

    def _update(self, op_type: str, *inputs: Any, name: str | None, **attrs: Any) -> Any:
        """Applies an op that writes a resource variable, and gives the new value."""
        update = op(op_type, self.handle, *inputs, name=name, **attrs)
        if update is None:
            return self
        with update.graph.as_default(), tf.control_dependencies([update]):
            return self.value()

    def assign(
        self, value: Any, use_locking: Any = False, name: Any = None, read_value: bool = True
    ) -> Any:
        result = tf.assign(self, value, name=name)
        return result if read_value or self._is_eager else result.op

    def assign_add(
        self, delta: Any, use_locking: Any = False, name: Any = None, read_value: bool = True
    ) -> Any:
        result = tf.assign_add(self, delta, name=name)
        return result if read_value or self._is_eager else result.op

    def assign_sub(
        self, delta: Any, use_locking: Any = False, name: Any = None, read_value: bool = True
    ) -> Any:
        result = tf.assign_sub(self, delta, name=name)
        return result if read_value or self._is_eager else result.op

    scatter_update = _scatter("scatter_update")
    scatter_add = _scatter("scatter_add")
    scatter_sub = _scatter("scatter_sub")

    def scatter_nd_update(self, indices: Any, updates: Any, name: str | None = None) -> Tensor:
        return tf.scatter_nd_update(self, indices, updates, name=name)

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        return tf.gather(self, indices, name=name)

    def count_up_to(self, limit: int) -> Tensor:
        return tf.count_up_to(self, limit)

    def eval(self, session: Any = None) -> Any:
        return self.numpy() if self._is_eager else self._as_graph_element().eval(session=session)

    def load(self, value: Any, session: Any = None) -> None:
        """Gives it a value in a session, with nothing added to the graph."""
        session = eager.home() if self._is_eager else session_for(self.graph, session)
        self.shape.assert_is_compatible_with(np.shape(value))
        self._native.load(session._native, value)

    def numpy(self) -> Any:
        if not self._is_eager:
            raise NotImplementedError("A variable of a graph gets its value from `sess.run`")
        return self.value().numpy()  # type: ignore[attr-defined]

    def ref(self) -> Variable:
        return self

    deref = experimental_ref = ref

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return not self._is_eager or bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __deepcopy__(self, memo: Any) -> Variable:
        raise TypeError(f"{self!r} cannot be copied; make a new Variable from its value")

    def __repr__(self) -> str:
        value = f", numpy={self.numpy()!r}" if self._is_eager else ""
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}{value}>"


def global_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    return tf.group([each.initializer for each in var_list if not each._is_eager], name=name)


def global_variables_initializer() -> Operation:
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Operation:
    return tf.group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


def is_variable_initialized(variable: Variable) -> Tensor:
    is_resource = getattr(variable, "_is_resource", False)
    return op("VarIsInitializedOp" if is_resource else "IsVariableInitialized", variable)


def report_uninitialized_variables(
    var_list: list[Variable] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """The names of those that have no value."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with name_scope(name):
        names = tf.constant([each.op.name for each in variables], tf.string)
        if not variables:
            return names
        return tf.boolean_mask(names, ~tf.stack(list(map(is_variable_initialized, variables))))


def assert_variables_initialized(var_list: list[Variable] | None = None) -> Tensor | None:
    """A tensor whose run fails if one of them has no value."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    return tf.stack([op("Rank", each) for each in variables]) if variables else None


all_variables = global_variables
initialize_variables = variables_initializer
initialize_all_variables = global_variables_initializer
initialize_local_variables = local_variables_initializer
initialize_all_tables = tables_initializer
