"""Nested lists, tuples and dicts. A dict's items are taken in the order of their keys."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


def is_nested(seq: Any) -> bool:
    return isinstance(seq, (list, tuple, Mapping, range))


is_sequence = is_nested


def _children(structure: Any) -> Iterable[Any]:
    if isinstance(structure, Mapping):
        return [structure[key] for key in sorted(structure)]
    return structure


def _sequence_like(structure: Any, children: list[Any]) -> Any:
    if isinstance(structure, Mapping):
        by_key = dict(zip(sorted(structure), children, strict=True))
        items = [(key, by_key[key]) for key in structure]
        if isinstance(structure, defaultdict):
            return defaultdict(structure.default_factory, items)
        return type(structure)(items)  # type: ignore[call-arg]
    if hasattr(structure, "_fields"):
        return type(structure)(*children)
    return children if isinstance(structure, range) else type(structure)(children)


def flatten(structure: Any) -> list[Any]:
    if not is_nested(structure):
        return [structure]
    return [leaf for child in _children(structure) for leaf in flatten(child)]


def _packed(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    return _sequence_like(structure, [_packed(child, leaves) for child in _children(structure)])


def pack_sequence_as(structure: Any, flat_sequence: Iterable[Any]) -> Any:
    leaves = list(flat_sequence)
    if len(leaves) != (wanted := len(flatten(structure))):
        raise ValueError(f"The structure has {wanted} elements, but the sequence has {len(leaves)}")
    return _packed(structure, iter(leaves))


def _outline(structure: Any) -> Any:
    return pack_sequence_as(structure, "." * len(flatten(structure)))


def _paired_children(a: Any, b: Any, check_types: bool) -> Iterable[tuple[Any, Any]]:
    are_nested = is_nested(a) and is_nested(b)
    if are_nested and check_types and type(a).__name__ != type(b).__name__:
        raise TypeError(f"The two structures differ in type: {type(a)} and {type(b)}")
    keys = [sorted(each) if isinstance(each, Mapping) else None for each in (a, b)]
    if not are_nested or len(a) != len(b) or keys[0] != keys[1]:
        raise ValueError(
            "The two structures don't have the same nested structure: "
            f"{_outline(a)} and {_outline(b)}"
        )
    return zip(_children(a), _children(b), strict=True)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    if is_nested(nest1) or is_nested(nest2):
        for a, b in _paired_children(nest1, nest2, check_types):
            assert_same_structure(a, b, check_types)


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return _packed(structure[0], iter(list(map(func, *map(flatten, structure)))))


def flatten_up_to(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> list[Any]:
    """The parts of `input_tree` that stand where `shallow_tree` has its leaves."""
    if not is_nested(shallow_tree):
        return [input_tree]
    pairs = _paired_children(shallow_tree, input_tree, check_types)
    return [part for a, b in pairs for part in flatten_up_to(a, b, check_types)]


def map_structure_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True
) -> Any:
    parts = [flatten_up_to(shallow_tree, each, check_types) for each in inputs]
    return pack_sequence_as(shallow_tree, map(func, *parts))
