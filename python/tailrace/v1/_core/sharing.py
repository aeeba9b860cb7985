"""Variable scopes, and the variables that get_variable shares by name."""

from __future__ import annotations

import copy
import enum
import functools
import inspect
from collections.abc import Callable
from contextlib import ContextDecorator, ExitStack, nullcontext
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import eager
from tailrace.v1._core.conversion import first_tensor_in
from tailrace.v1._core.dtypes import as_dtype, float32
from tailrace.v1._core.graph import Graph, GraphKeys, executing_eagerly, get_default_graph
from tailrace.v1._core.literals import to_array
from tailrace.v1._core.scopes import graph_of, init_scope, name_scope
from tailrace.v1._core.shapes import TensorShape
from tailrace.v1._core.variables import Variable, VariableAggregation, VariableSynchronization

__all__ = [
    "AUTO_REUSE", "VariableScope", "get_local_variable", "get_variable", "get_variable_scope",
    "make_template", "no_regularizer", "variable_op_scope", "variable_scope",
]  # fmt: skip


class _ReuseMode(enum.Enum):
    AUTO_REUSE = 2  # The engine's number for it, after those for False and True.


AUTO_REUSE = _ReuseMode.AUTO_REUSE


def _first_value(name: str, initializer: Any, shape: TensorShape, dtype: Any) -> Any:
    """A value, or a function that builds one."""
    if initializer is None:
        usual = tf.glorot_uniform_initializer if dtype.is_floating else tf.zeros_initializer
        initializer = usual()
    if isinstance(initializer, type):
        initializer = initializer()
    if not callable(initializer):
        if shape:
            raise ValueError(f"The initializer of '{name}' is a value, so do not give a shape too")
        return initializer
    is_ours = isinstance(initializer, tf.initializers.Initializer)
    parameters = {} if is_ours else inspect.signature(initializer).parameters
    if not is_ours and not parameters:
        return initializer
    if not shape.is_fully_defined():
        raise ValueError(f"The new variable '{name}' needs a fully defined shape, not {shape}")
    extra = {"partition_info": None} if "partition_info" in parameters else {}

    def build() -> tf.Tensor:
        value = tf.convert_to_tensor(initializer(shape.as_list(), dtype=dtype, **extra), dtype)
        if not value.shape.is_fully_defined():
            value.set_shape(shape)
        return value

    return build


def _find_or_make(
    name: str,
    shape: Any = None,
    dtype: Any = float32,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = None,
    partitioner: Any = None,
    **options: Any,
) -> Variable:
    shape, dtype = TensorShape(shape), as_dtype(dtype).base_dtype
    is_value = initializer is not None and not callable(initializer)
    with init_scope():
        graph = eager.home().graph if executing_eagerly() else get_default_graph()
        mode = AUTO_REUSE.value if reuse is AUTO_REUSE else int(bool(reuse))
        checked_dtype = 0 if is_value else dtype.as_datatype_enum
        # Under eager execution a name may be used again, for a new variable.
        found = None
        if reuse or not executing_eagerly():
            found = _native.find_shared(graph._native, name, mode, shape._dims, checked_dtype)
        if found is not None:
            return Variable._of(graph, found)
        with graph.name_scope(None):
            first = _first_value(name, initializer, shape, dtype)
            variable = Variable(first, name=name, dtype=None if is_value else dtype, **options)
            _native.share_as(graph._native, name, variable._native)
            if regularizer is not None:
                with name_scope(f"{name}/Regularizer/"):
                    if (loss := regularizer(variable)) is not None:
                        graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


class VariableScope:
    """A prefix for the names that get_variable is given, and defaults for its other arguments.

    A partitioner is ignored: variables are always whole, as they are in checkpoints' listings.
    """

    def __init__(
        self,
        reuse: Any,
        name: str = "",
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        name_scope: str = "",
        dtype: Any = float32,
        use_resource: bool | None = None,
        constraint: Any = None,
    ) -> None:
        self.reuse = reuse
        self.name = name
        self.initializer = initializer
        self.regularizer = regularizer
        self.caching_device = caching_device
        self.partitioner = partitioner
        self.custom_getter = custom_getter
        self.original_name_scope = name_scope
        self.dtype = dtype
        self.use_resource = use_resource
        self.constraint = constraint

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_dtype(self, dtype: Any) -> None:
        self.dtype = dtype

    def set_use_resource(self, use_resource: bool) -> None:
        self.use_resource = use_resource

    def set_custom_getter(self, custom_getter: Any) -> None:
        self.custom_getter = custom_getter

    def set_caching_device(self, caching_device: Any) -> None:
        self.caching_device = caching_device

    def set_partitioner(self, partitioner: Any) -> None:
        self.partitioner = partitioner

    def get_collection(self, name: str) -> list[Any]:
        return (
            get_default_graph()._root().get_collection(name, self.name + "/" if self.name else None)
        )

    def trainable_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def _inner_name(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


def get_variable_scope() -> VariableScope:
    thread = get_default_graph()._root()._thread
    if thread.variable_scope is None:
        thread.variable_scope = VariableScope(False)
    return thread.variable_scope


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Any:
    """Makes the variable of that name under the current scope or, if that says reuse, finds it.

    It finds only what it made. Graph.find_variable finds any variable.
    """
    scope = get_variable_scope()
    if dtype is not None and initializer is not None and not callable(initializer):
        is_tensor = first_tensor_in(initializer) is not None
        initializer = (
            tf.convert_to_tensor(initializer, dtype)
            if is_tensor
            else to_array(initializer, as_dtype(dtype).base_dtype)[0]
        )
    inherited = {
        "dtype": dtype,
        "initializer": initializer,
        "regularizer": regularizer,
        "caching_device": caching_device,
        "partitioner": partitioner,
        "use_resource": use_resource,
        "constraint": constraint,
    }
    arguments = {key: getattr(scope, key) if own is None else own for key, own in inherited.items()}
    if trainable is None:
        trainable = synchronization is not VariableSynchronization.ON_READ
    arguments.update(
        name=scope._inner_name(name),
        shape=shape,
        reuse=scope.reuse,
        trainable=trainable,
        collections=collections,
        validate_shape=validate_shape,
        synchronization=synchronization,
        aggregation=aggregation,
    )
    custom_getter = custom_getter or scope.custom_getter
    if custom_getter is None:
        return _find_or_make(**arguments)
    with name_scope(""):
        return _call_getter(custom_getter, _find_or_make, **arguments)


def get_local_variable(name: str, *args: Any, collections: Any = None, **options: Any) -> Any:
    options.update(trainable=False, collections=[*(collections or ()), GraphKeys.LOCAL_VARIABLES])
    return get_variable(name, *args, **options)


def no_regularizer(_: Any) -> None:
    """Takes the place of the scope's regularizer."""


def _call_getter(custom: Callable[..., Any], getter: Any, /, *args: Any, **kwargs: Any) -> Any:
    """One that names no argument of its own finds the next getter among its keywords."""
    first = next(iter(inspect.signature(custom).parameters.values()))
    if first.kind in (first.VAR_POSITIONAL, first.VAR_KEYWORD) and not args:
        return custom(getter=getter, **kwargs)
    return custom(getter, *args, **kwargs)


def _chained(inner: Callable[..., Any], outer: Callable[..., Any]) -> Callable[..., Any]:
    def chained(getter: Any, *args: Any, **kwargs: Any) -> Any:
        return _call_getter(inner, functools.partial(_call_getter, outer, getter), *args, **kwargs)

    return chained


class variable_scope(ContextDecorator):
    """Enters a scope inside the current one or, given a VariableScope, that very scope again.

    With no name, `default_name` is made unique. A name scope is opened too.
    """

    def __init__(
        self,
        name_or_scope: str | VariableScope | None,
        default_name: str | None = None,
        values: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        reuse: Any = None,
        dtype: Any = None,
        use_resource: bool | None = None,
        constraint: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        if not isinstance(
            default_name if name_or_scope is None else name_or_scope, (str, VariableScope)
        ):
            raise TypeError("variable_scope needs a name, a VariableScope or a default_name")
        if name_or_scope is None and reuse:
            raise ValueError("reuse=True cannot be used without a name_or_scope")
        self._target = name_or_scope
        self._default_name = default_name or ""
        self._values = values if isinstance(values, (list, tuple)) else [values]
        self._opens_name_scope = auxiliary_name_scope
        self._settings = {
            "initializer": initializer,
            "regularizer": regularizer,
            "caching_device": caching_device,
            "partitioner": partitioner,
            "custom_getter": custom_getter,
            "reuse": reuse or None,
            "dtype": dtype,
            "use_resource": use_resource,
            "constraint": constraint,
        }
        self._entered: list[ExitStack] = []

    def __enter__(self) -> VariableScope:
        with ExitStack() as stack:
            graph = graph_of(self._values)
            stack.enter_context(
                nullcontext() if graph is get_default_graph() else graph.as_default()
            )
            scope = self._open(stack)
            self._entered.append(stack.pop_all())
        return scope

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().close()

    def _open(self, stack: ExitStack) -> VariableScope:
        graph, outer, target = get_default_graph()._root(), get_variable_scope(), self._target
        thread = graph._thread
        counts = thread.scope_counts
        if isinstance(target, VariableScope):
            scope, part = copy.copy(target), target.name.rpartition("/")[2]
            # What is made in a scope that is entered again does not count toward default names.
            stack.callback(setattr, thread, "scope_counts", counts)
            counts = thread.scope_counts = dict(counts)
        else:
            scope, part = copy.copy(outer), self._default_name if target is None else target
            scope.name = stem = outer._inner_name(part)
            suffix = 0
            while target is None and scope.name in counts:
                scope.name = f"{stem}_{(suffix := suffix + 1)}"
            stack.callback(self._forget_inner_scopes, counts, scope.name, len(counts))
        counts[scope.name] = 1

        opened = get_default_graph()._native.scopes.name_scope
        if part and self._opens_name_scope:
            opened = stack.enter_context(name_scope(part))
        if not isinstance(target, VariableScope):
            scope.original_name_scope = opened

        settings = {key: value for key, value in self._settings.items() if value is not None}
        if "custom_getter" in settings and scope.custom_getter is not None:
            settings["custom_getter"] = _chained(settings["custom_getter"], scope.custom_getter)
        vars(scope).update(settings)
        stack.callback(self._make_current, graph, outer)
        self._make_current(graph, scope)
        return scope

    @staticmethod
    def _make_current(graph: Graph, scope: VariableScope) -> None:
        graph._thread.variable_scope = scope
        graph._native.scopes.variable_scope = scope.name and scope.name + "/"

    @staticmethod
    def _forget_inner_scopes(counts: dict[str, int], name: str, known_before: int) -> None:
        # Only those that were added since can be inside it, and they are the last.
        newest_first = zip(reversed(counts), range(len(counts) - known_before), strict=False)
        for inner in [each for each, _ in newest_first if each.startswith(name + "/")]:
            del counts[inner]


def variable_op_scope(
    values: Any, name_or_scope: Any, default_name: Any = None, **settings: Any
) -> variable_scope:
    return variable_scope(name_or_scope, default_name, values, **settings)


class _Template:
    def __init__(
        self, function: Callable[..., Any], name: str, unique_name: Any, getter: Any
    ) -> None:
        self.func = function
        self.name = name
        self._first_scope = variable_scope(unique_name, name, custom_getter=getter)
        self.variable_scope: VariableScope | None = None
        self._was_called = False

    def _settle_scope(self) -> None:
        with self._first_scope as self.variable_scope:
            pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.variable_scope is None:
            entered = self._first_scope
        else:
            entered = variable_scope(self.variable_scope, reuse=self._was_called)
        with entered as scope:
            self.variable_scope = self.variable_scope or scope
            result = self.func(*args, **kwargs)
        self._was_called = True
        return result

    @property
    def trainable_variables(self) -> list[Variable]:
        return self.variable_scope.trainable_variables() if self.variable_scope else []

    @property
    def global_variables(self) -> list[Variable]:
        return self.variable_scope.global_variables() if self.variable_scope else []

    variables = global_variables


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> _Template:
    """A function that makes its variables on the first call, and reuses them on the others."""
    template = _Template(functools.partial(func_, **kwargs), name_, unique_name_, custom_getter_)
    if create_scope_now_:
        template._settle_scope()
    return template
