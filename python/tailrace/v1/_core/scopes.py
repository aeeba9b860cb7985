"""The scopes and collections of the default graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from tailrace.v1._core.behavior import Behavior
from tailrace.v1._core.graph import DEFAULTS, Graph, executing_eagerly, get_default_graph, pop_last

__all__ = [
    "add_to_collection", "add_to_collections", "colocate_with", "control_dependencies", "device",
    "get_collection", "get_collection_ref", "init_scope", "name_scope", "op_scope",
]  # fmt: skip


def graph_of(values: Iterable[Any]) -> Graph:
    """Where an op on these values goes: the graph of the first that has one, or the default."""
    default = DEFAULTS.graphs[-1] if DEFAULTS.graphs else None
    if default is not None and default.building_function:
        return default
    return _graph_among(values) or get_default_graph()


def _graph_among(values: Iterable[Any]) -> Graph | None:
    for value in values:
        if isinstance(value, (list, tuple)):
            # A long list of numbers is not worth a search.
            is_plain = len(value) > 16 and isinstance(value[0], (int, float))
            graph = None if is_plain else _graph_among(value)
        else:
            graph = getattr(value, "graph", None)
        if isinstance(graph, Graph):
            return graph
    return None


@contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: Any = ()
) -> Iterator[str]:
    """With `values`, their graph is also the default one inside."""
    name = default_name if name is None else name
    if executing_eagerly():
        yield name.removesuffix("/") + "/" if name else ""
        return
    graph = graph_of(values if isinstance(values, (list, tuple)) else [values])
    with graph.as_default() if graph is not get_default_graph() else nullcontext():  # noqa: SIM117
        with graph.name_scope(name) as scope:
            yield scope


def op_scope(values: Any, name: str | None, default_name: str | None = None) -> Any:
    return name_scope(name, default_name, values)


def control_dependencies(control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
    if executing_eagerly():
        return nullcontext()
    return get_default_graph().control_dependencies(control_inputs)


def device(device_name_or_function: Any) -> AbstractContextManager[None]:
    return get_default_graph().device(device_name_or_function)


def colocate_with(op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
    return get_default_graph().colocate_with(op, ignore_existing)


@contextmanager
def eager_mode() -> Iterator[None]:
    DEFAULTS.graphs.append(None)
    try:
        yield
    finally:
        pop_last(DEFAULTS.graphs, None)


@contextmanager
def init_scope() -> Iterator[None]:
    """Leaves any function, cond, loop and control dependency, to make what exists only once."""
    inner = get_default_graph()
    graph = inner._root()
    if executing_eagerly() or (Behavior.eager and graph is DEFAULTS.implicit_graph):
        with eager_mode():
            yield
    elif graph is inner:
        with graph.control_dependencies(None):
            yield
    else:
        with graph.as_default(), graph.control_dependencies(None):
            yield


def add_to_collection(name: Any, value: Any) -> None:
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    return get_default_graph().get_collection_ref(key)
