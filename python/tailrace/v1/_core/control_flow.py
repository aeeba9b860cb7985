"""Branches and loops. The engine builds them, on the tensors that structures are made of."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator
from typing import Any

import tailrace.v1 as tf
from tailrace.v1 import nest
from tailrace.v1._core.apply import op
from tailrace.v1._core.composite import IndexedSlices, SparseTensor
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.graph import Graph, executing_eagerly
from tailrace.v1._core.namespace import either
from tailrace.v1._core.scopes import control_dependencies, graph_of, name_scope
from tailrace.v1._core.shapes import TensorShape
from tailrace.v1._core.tensor import Operation, Tensor
from tailrace.v1._core.tensor_array import TensorArray

__all__ = ["case", "cond", "group", "no_op", "switch_case", "tuple", "while_loop"]


def _parts(leaf: Any, dtype: Any = None) -> list[Tensor]:
    """The tensors that carry a value out of a branch or around a loop."""
    if leaf is None:
        return []
    if isinstance(leaf, Operation):
        with control_dependencies([leaf]):
            return [tf.constant(True)]
    if isinstance(leaf, (TensorArray, SparseTensor, IndexedSlices)):
        return leaf._parts()
    return [convert_to_tensor(leaf, dtype_hint=dtype)]


def _natives(graph: Graph, tensors: list[Tensor]) -> list[Any]:
    return [(each if each.graph is graph else graph._capture(each))._native for each in tensors]


def _like(structure: Any, tensors: Iterator[Tensor]) -> Any:
    """Undoes _parts for all of a structure."""

    def rebuilt(leaf: Any) -> Any:
        if isinstance(leaf, TensorArray):
            return leaf._with_flow(next(tensors))
        if isinstance(leaf, (SparseTensor, IndexedSlices)):
            return type(leaf)(*[next(tensors) for _ in leaf._parts()])
        return None if leaf is None else next(tensors)

    return nest.map_structure(rebuilt, structure)


def _unpacked(result: Any) -> Any:
    return result[0] if type(result) in (list, builtins.tuple) and len(result) == 1 else result


def _scalar(predicate: Any) -> Tensor:
    predicate = convert_to_tensor(predicate)
    if predicate.dtype.base_dtype is not tf.bool:
        raise TypeError(f"A condition must be a bool, but is {predicate!r}")
    return tf.reshape(predicate, []) if predicate.shape.rank else predicate


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Any = None,
    fn2: Any = None,
) -> Any:
    """Each function is called once. What it builds runs only when its branch is taken."""
    branches = [either(true_fn, fn1, "true_fn"), either(false_fn, fn2, "false_fn")]
    if not all(map(callable, branches)):
        raise TypeError("true_fn and false_fn must be callable")
    finish: Callable[[Any], Any] = (lambda result: result) if strict else _unpacked
    if executing_eagerly():
        return finish(branches[0 if pred else 1]())

    graph = graph_of([pred])
    results: list[Any] = []

    def build() -> list[Any]:
        result = finish(branches[len(results)]())
        if result is None:
            raise ValueError("Both functions of a cond must return a value")
        if results:
            nest.assert_same_structure(results[0], result, check_types=False)
        results.append(result)
        return _natives(graph, [part for leaf in nest.flatten(result) for part in _parts(leaf)])

    with graph.as_default():
        graph._check_not_finalized()
        merged = graph._native.cond(*_natives(graph, [_scalar(pred)]), build, build, name or "")
        return _like(results[0], map(graph._tensor, merged))


def _invariants(initial: list[Any], stated: list[Any] | None) -> list[Any]:
    shapes = []
    for leaf, shape in zip(initial, stated or [None] * len(initial), strict=True):
        if isinstance(leaf, (SparseTensor, IndexedSlices)):
            # The number of entries may change.
            *entries, last = [part.shape for part in leaf._parts()]
            shapes += [TensorShape([None]) + each[1:] for each in entries] + [last]
        elif isinstance(leaf, TensorArray):
            shapes.append(TensorShape([]))
        elif leaf is not None:
            shapes.append(
                leaf.shape if stated is None else TensorShape(getattr(shape, "shape", shape))
            )
    return [shape._dims for shape in shapes]


def _build_loop(cond: Any, body: Any, state: Any, shape_invariants: Any, name: str) -> Any:
    """`state` is the list of the functions' arguments."""
    graph = graph_of(nest.flatten(state))
    graph._check_not_finalized()

    def restored(natives: list[Any]) -> Any:
        return _like(state, map(graph._tensor, natives))

    def test(natives: list[Any]) -> Any:
        return _natives(graph, [_scalar(cond(*restored(natives)))])[0]

    def step(natives: list[Any]) -> list[Any]:
        result = body(*restored(natives))
        nest.assert_same_structure(state, result, check_types=False)
        pairs = zip(nest.flatten(result), nest.flatten(state), strict=True)
        return _natives(
            graph, [p for new, old in pairs for p in _parts(new, getattr(old, "dtype", None))]
        )

    with graph.as_default(), name_scope(name) as scope:
        leaves = [
            leaf
            if isinstance(leaf, (TensorArray, SparseTensor, IndexedSlices, type(None)))
            else _parts(leaf)[0]
            for leaf in nest.flatten(state)
        ]
        state = nest.pack_sequence_as(state, leaves)
        stated = shape_invariants and nest.flatten_up_to(state, shape_invariants, check_types=False)
        initial = _natives(graph, [part for leaf in leaves for part in _parts(leaf)])
        return restored(
            graph._native.while_loop(test, step, initial, _invariants(leaves, stated), scope)
        )


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """Replaces the variables by `body` of them while `cond` holds. Each is called only once."""
    if not nest.is_nested(loop_vars) or not loop_vars:
        raise ValueError("loop_vars must be a list or tuple with at least one variable")
    variables = list(loop_vars)

    def next_variables(*current: Any) -> list[Any]:
        result = body(*current)
        is_bare = len(current) == 1 and (
            not isinstance(result, (list, builtins.tuple))
            or (nest.is_nested(current[0]) and len(result) != 1)
        )
        return [result] if is_bare else list(result)

    if executing_eagerly():
        count = 0
        while (maximum_iterations is None or count < maximum_iterations) and cond(*variables):
            variables, count = next_variables(*variables), count + 1
    elif maximum_iterations is None:
        variables = _build_loop(cond, next_variables, variables, shape_invariants, name or "while")
    else:
        limit = convert_to_tensor(maximum_iterations)
        _, variables = _build_loop(
            lambda count, current: (count < limit) & _scalar(cond(*current)),
            lambda count, current: [count + 1, next_variables(*current)],
            [tf.zeros_like(limit), variables],
            shape_invariants and [TensorShape([]), shape_invariants],
            name or "while",
        )
    if not back_prop and not executing_eagerly():
        parts = [part for leaf in nest.flatten(variables) for part in _parts(leaf)]
        variables = _like(variables, map(tf.stop_gradient, parts))
    if len(variables) == 1 and not return_same_structure:
        return variables[0]
    return nest._sequence_like(loop_vars, variables)


def case(
    pred_fn_pairs: Any,
    default: Any = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """The result of the first function whose predicate holds, or else of `default`."""
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, dict) else pred_fn_pairs)

    def chain(rest: list[Any]) -> Any:
        if not rest:
            return default()
        if len(rest) == 1 and default is None:
            return rest[0][1]()
        return cond(rest[0][0], rest[0][1], lambda: chain(rest[1:]), strict)

    with name_scope(name, "case", [predicate for predicate, _ in pairs]):
        checks = []
        if exclusive or default is None:
            holding = tf.count_nonzero([_scalar(predicate) for predicate, _ in pairs])
            is_right = (holding >= int(default is None)) & (
                holding <= (1 if exclusive else len(pairs))
            )
            checks.append(
                tf.Assert(is_right, ["The wrong number of a case's conditions hold:", holding])
            )
        with control_dependencies(checks):
            return chain(pairs)


def switch_case(
    branch_index: Any, branch_fns: Any, default: Any = None, name: str = "switch_case"
) -> Any:
    pairs = list(branch_fns.items() if isinstance(branch_fns, dict) else branch_fns)
    numbered = sorted(enumerate(pairs) if callable(pairs[0]) else pairs, key=lambda pair: pair[0])
    default = default or numbered.pop()[1]
    return case([(tf.equal(branch_index, i), each) for i, each in numbered], default, name=name)


def no_op(name: str | None = None) -> Operation:
    return op("NoOp", name=name)


def group(*inputs: Any, name: str | None = None) -> Operation:
    """An operation that runs them all."""
    items = [each for each in nest.flatten(inputs) if each is not None]
    with name_scope(name, "group_deps", items) as scope, control_dependencies(items):
        return no_op(scope)


def tuple(tensors: Any, name: str | None = None, control_inputs: Any = None) -> list[Any]:
    """The same values, none of which is given before all have been computed."""
    with name_scope(name, "tuple", tensors), control_dependencies([group(tensors, control_inputs)]):
        return [
            None if each is None else no_op() if isinstance(each, Operation) else tf.identity(each)
            for each in tensors
        ]
