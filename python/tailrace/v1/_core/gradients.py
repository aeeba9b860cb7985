"""Symbolic gradients, which the engine builds, and rules for them that are written in Python."""

from __future__ import annotations

import enum
import functools
import inspect
import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core.apply import op
from tailrace.v1._core.composite import IndexedSlices
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.graph import executing_eagerly, get_default_graph
from tailrace.v1._core.namespace import as_list
from tailrace.v1._core.scopes import graph_of, name_scope
from tailrace.v1._core.tensor import Operation, Tensor
from tailrace.v1._core.variables import Variable

__all__ = [
    "AggregationMethod", "NoGradient", "NotDifferentiable", "RegisterGradient",
    "UnconnectedGradients", "custom_gradient", "gradients", "hessians", "no_gradient",
]  # fmt: skip

_registered: dict[str, Callable[..., Any]] = {}


class AggregationMethod:
    """Accepted and ignored: the gradients that meet at a tensor are always summed by one op."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


class UnconnectedGradients(str, enum.Enum):
    NONE = "none"
    ZERO = "zero"


class RegisterGradient:
    """Decorates `rule(op, *grads)`, for an op type or for a name in a gradient_override_map."""

    def __init__(self, op_type: str) -> None:
        self._op_type = op_type

    def __call__(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        if self._op_type in _registered:
            raise KeyError(f"A gradient named '{self._op_type}' is already registered")
        _registered[self._op_type] = rule
        return rule


def no_gradient(op_type: str) -> None:
    RegisterGradient(op_type)(lambda operation, *grads: [None] * len(operation.inputs))


NoGradient = NotDifferentiable = no_gradient


def native_parts(gradient: Any) -> list[Any]:
    """A gradient as the engine takes it."""
    if gradient is None:
        return []
    parts = (
        gradient._parts() if isinstance(gradient, IndexedSlices) else [convert_to_tensor(gradient)]
    )
    return [part._native for part in parts]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Any]:
    """The gradient of the sum of `ys` with respect to each of `xs`, or None where none flows."""
    if executing_eagerly():
        raise RuntimeError("tf.gradients needs a graph; under eager execution use tf.GradientTape")
    xs, ys = as_list(xs), as_list(ys)
    graph = graph_of(ys + xs)
    graph._check_not_finalized()
    rules = _registered | graph._gradient_rules

    def natives(values: list[Any]) -> list[Any]:
        tensors = (v.handle if isinstance(v, Variable) else convert_to_tensor(v) for v in values)
        return [(t if t.graph is graph else graph._capture(t))._native for t in tensors]

    def apply_rule(rule_name: str, native: Any, dys: list[Any]) -> list[Any]:
        operation = graph._operation(native)
        found = as_list(rules[rule_name](operation, *map(graph._tensor, dys)))
        if len(found) != len(operation.inputs):
            raise ValueError(
                f"'{rule_name}' gives {len(found)} gradients for {len(operation.inputs)} inputs"
            )
        return [native_parts(each) for each in found]

    with graph.as_default(), nullcontext() if name in (None, "gradients") else name_scope(name):
        ys = [convert_to_tensor(y) for y in ys]
        initial = [
            None if dy is None else natives([convert_to_tensor(dy, y.dtype)])[0]
            for y, dy in zip(
                ys, [None] * len(ys) if grad_ys is None else as_list(grad_ys), strict=True
            )
        ]
        stops = natives(as_list([] if stop_gradients is None else stop_gradients))
        request = natives(ys), natives(xs), initial, stops
        results: list[Any] = []
        for x, parts in zip(
            xs, _native.gradients(graph._native, *request, list(rules), apply_rule), strict=True
        ):
            tensors = [graph._tensor(part) for part in parts]
            if len(tensors) > 1:
                results.append(IndexedSlices(*tensors))
            elif tensors:
                tensors[0].set_shape(x.shape if x.dtype != tf.resource else None)
                results.append(tensors[0])
            else:
                results.append(tf.zeros_like(x) if unconnected_gradients == "zero" else None)
    return results


def hessians(ys: Any, xs: Any, name: str = "hessians", **options: Any) -> list[Tensor]:
    def hessian(x: Any, gradient: Any) -> Tensor:
        flat = tf.reshape(gradient, [-1])
        if (size := x.shape.num_elements()) is None:
            raise ValueError(f"tf.hessians needs the shape of {x!r} to be fully defined")
        rows = [gradients(flat[i], x, unconnected_gradients="zero")[0] for i in range(size)]
        return tf.reshape(tf.stack(rows), x.shape + x.shape)

    with name_scope(name):
        return list(map(hessian, as_list(xs), gradients(ys, xs)))


def _result_and_variables(f: Callable[[], Any]) -> tuple[Any, list[Variable]]:
    """With the trainable variables that the call reads."""
    if executing_eagerly():
        with tf.GradientTape() as tape:
            return f(), list(tape.watched_variables())
    graph = get_default_graph()
    size_before = graph.version
    result = f()
    added = [graph._operation(each) for each in graph._native.operations(size_before)]
    used = {tensor for operation in added for tensor in operation.inputs}
    return result, [
        v for v in tf.trainable_variables() if (v.handle if v._is_resource else v.value()) in used
    ]


def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a function that gives its result and `grad(*dys)`, its arguments' gradients."""

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        args = tf.nest.map_structure(convert_to_tensor, args)
        (result, rule), variables = _result_and_variables(lambda: f(*args, **kwargs))
        xs = tf.nest.flatten(args)
        variables = [v for v in variables if v._is_resource or v.value() not in xs]
        stated = inspect.getfullargspec(rule)
        if variables and not (stated.varkw or "variables" in stated.args + stated.kwonlyargs):
            raise TypeError(f"The function uses {variables}, so its gradient must take `variables`")
        ys = [convert_to_tensor(y) for y in tf.nest.flatten(result)]

        def through_identity(operation: Operation, *dys: Tensor) -> list[Any]:
            found = rule(*dys[: len(ys)], **({"variables": variables} if variables else {}))
            return [None] * len(ys) + tf.nest.flatten(found)

        # No node that is imported from another graph may come to mean this rule.
        name = f"CustomGradient-{os.urandom(8).hex()}"
        if executing_eagerly():
            tf._core.eager.add_rule(name, through_identity)
        else:
            graph_of(ys)._gradient_rules[name] = through_identity
        copies = op("IdentityN", [*ys, *xs, *variables], _gradient_op_type=name)
        return tf.nest.pack_sequence_as(result, copies[: len(ys)])

    return decorated
