"""What is known of a tensor's dimensions before a run."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, overload

from tailrace.v1._core import messages
from tailrace.v1._core.behavior import Behavior

__all__ = ["Dimension", "TensorShape", "dimension_at_index", "dimension_value"]


def _arithmetic(name: str) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, (int, Dimension)):
            return NotImplemented if self.value is None else getattr(self.value, name)(other)
        if self.value is None or dimension_value(other) is None:
            return _UNKNOWN
        result = getattr(self.value, name)(int(other))
        return Dimension(result) if result >= 0 else result

    return method


class Dimension:
    """One dimension of a TensorShape. One that is known is also an int."""

    __slots__ = ()
    value: int | None

    def __new__(cls, value: Any) -> Dimension:
        value = dimension_value(value)
        if value is None:
            return _UNKNOWN
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if operator.index(value) < 0:
            raise ValueError(f"Dimension {value} must be >= 0")
        return int.__new__(_Known, value)

    def is_compatible_with(self, other: Any) -> bool:
        return self.value is None or Dimension(other).value in (None, self.value)

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Dimensions {self} and {other} are not compatible")

    def merge_with(self, other: Any) -> Dimension:
        self.assert_is_compatible_with(other)
        return Dimension(other) if self.value is None else self

    def __int__(self) -> int:
        if self.value is None:
            raise TypeError("This dimension is not known until the graph runs; use tf.shape")
        return self.value

    __index__ = __int__
    __add__, __radd__ = _arithmetic("__add__"), _arithmetic("__radd__")
    __sub__, __rsub__ = _arithmetic("__sub__"), _arithmetic("__rsub__")
    __mul__, __rmul__ = _arithmetic("__mul__"), _arithmetic("__rmul__")
    __mod__, __rmod__ = _arithmetic("__mod__"), _arithmetic("__rmod__")
    __floordiv__, __rfloordiv__ = _arithmetic("__floordiv__"), _arithmetic("__rfloordiv__")

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self.value,)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)


class _Known(Dimension, int):
    __slots__ = ()
    value = property(int.__int__)


class _Unknown(Dimension):
    __slots__ = ()
    value = None

    def _undecided(self, other: object) -> Any:
        return None

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _undecided

    def __hash__(self) -> int:
        return 0

    def __bool__(self) -> bool:
        return False


_UNKNOWN = object.__new__(_Unknown)


def dimension_value(dimension: Any) -> Any:
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Dimension:
    return Dimension(shape[index])


class TensorShape:
    """Takes None for an unknown rank, or dimensions, of which None stands for an unknown one."""

    __slots__ = ("_dims",)
    _dims: tuple[int | None, ...] | None

    def __init__(self, dims: Any) -> None:
        if dims is None:
            self._dims = None
        elif isinstance(dims, TensorShape):
            self._dims = dims._dims
        elif hasattr(dims, "unknown_rank"):
            sizes = (None if dim.size < 0 else dim.size for dim in dims.dim)
            self._dims = None if dims.unknown_rank else tuple(sizes)
        else:
            try:
                listed = iter(dims)
            except TypeError:
                listed = iter([dims])
            self._dims = tuple(
                dim if type(dim) is int and dim >= 0 else Dimension(dim).value for dim in listed
            )

    def _listed(self) -> tuple[int | None, ...]:
        if self._dims is None:
            raise ValueError("The rank of this shape is unknown, so it has no list of dimensions")
        return self._dims

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self._dims is None else [Dimension(dim) for dim in self._dims]

    def as_list(self) -> list[Any]:
        return list(self._listed())

    def as_proto(self) -> Any:
        if self._dims is None:
            return messages.TensorShapeProto(unknown_rank=True)
        sizes = [{"size": -1 if dim is None else dim} for dim in self._dims]
        return messages.TensorShapeProto(dim=sizes)

    def is_fully_defined(self) -> bool:
        return self._dims is not None and None not in self._dims

    def num_elements(self) -> int | None:
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        mine, theirs = self._dims, TensorShape(other)._dims
        if mine is None or theirs is None:
            return True
        return len(mine) == len(theirs) and all(
            a is None or b is None or a == b for a, b in zip(mine, theirs, strict=True)
        )

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {TensorShape(other)} are incompatible")

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    def assert_has_rank(self, rank: int) -> None:
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}")

    def assert_same_rank(self, other: Any) -> None:
        if (rank := TensorShape(other).rank) is not None:
            self.assert_has_rank(rank)

    def merge_with(self, other: Any) -> TensorShape:
        self.assert_is_compatible_with(other)
        other = TensorShape(other)
        if self._dims is None or other._dims is None:
            return other if self._dims is None else self
        pairs = zip(self._dims, other._dims, strict=True)
        return TensorShape([b if a is None else a for a, b in pairs])

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        other = TensorShape(other)
        if self._dims is None or self.rank != other.rank:
            return TensorShape(None)
        pairs = zip(self._dims, other._dims, strict=True)
        return TensorShape([a if a == b else None for a, b in pairs])

    def concatenate(self, other: Any) -> TensorShape:
        theirs = TensorShape(other)._dims
        return TensorShape(None if self._dims is None or theirs is None else self._dims + theirs)

    def with_rank(self, rank: int) -> TensorShape:
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        if self.rank is not None and self.rank < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        if self.rank is not None and self.rank > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}")
        return self

    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    @overload
    def __getitem__(self, key: int) -> Any: ...
    def __getitem__(self, key: int | slice) -> Any:
        if isinstance(key, slice):
            return TensorShape(None if self._dims is None else self._dims[key])
        dim = None if self._dims is None else self._dims[key]
        return dim if Behavior.plain_dimensions else Dimension(dim)

    def __iter__(self) -> Iterator[Any]:
        dims = self._listed()
        return iter(dims) if Behavior.plain_dimensions else map(Dimension, dims)

    def __len__(self) -> int:
        return len(self._listed())

    def __bool__(self) -> bool:
        return self._dims is not None

    __add__ = concatenate

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == TensorShape(other)._dims
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self._dims)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self._dims,)

    def __repr__(self) -> str:
        return f"TensorShape({None if self._dims is None else list(self)})"

    def __str__(self) -> str:
        if self._dims is None:
            return "<unknown>"
        return f"({', '.join(map(str, self))}{',' if len(self._dims) == 1 else ''})"


def shape_from(dims: tuple[int | None, ...] | None) -> TensorShape:
    """From what the engine gives, which needs no checks."""
    shape = object.__new__(TensorShape)
    shape._dims = dims
    return shape
