"""Python's operators, for whatever can stand for a tensor."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import tailrace.v1 as tf

if TYPE_CHECKING:
    from tailrace.v1._core.dtypes import DType
    from tailrace.v1._core.shapes import TensorShape
    from tailrace.v1._core.tensor import Tensor


def _pair(function: str, name: str | None = None) -> tuple[Callable[[Any, Any], Tensor], ...]:
    """An operator, and the form of it that has the tensor on the right."""

    def forward(x: Any, y: Any) -> Tensor:
        if isinstance(y, tf.SparseTensor):
            return NotImplemented
        return getattr(tf, function)(x, y, name=name)

    return forward, lambda y, x: getattr(tf, function)(x, y, name=name)


def _single(function: str) -> Callable[[Any], Tensor]:
    return lambda x: getattr(tf, function)(x)


class Operand:
    """The base of Tensor and Variable."""

    # Has NumPy leave `array + tensor` to the tensor.
    __array_priority__ = 100

    @property
    def dtype(self) -> DType:
        raise NotImplementedError

    @property
    def shape(self) -> TensorShape:
        raise NotImplementedError

    def get_shape(self) -> TensorShape:
        return self.shape

    __add__, __radd__ = _pair("add", "add")
    __sub__, __rsub__ = _pair("subtract", "sub")
    __mul__, __rmul__ = _pair("multiply", "mul")
    __truediv__, __rtruediv__ = _pair("truediv")
    __floordiv__, __rfloordiv__ = _pair("floordiv")
    __mod__, __rmod__ = _pair("floormod", "mod")
    __pow__, __rpow__ = _pair("pow", "pow")
    __matmul__, __rmatmul__ = _pair("matmul", "matmul")
    __and__, __rand__ = _pair("logical_and", "and")
    __or__, __ror__ = _pair("logical_or", "or")
    __xor__, __rxor__ = _pair("logical_xor", "xor")
    __lt__ = _pair("less")[0]
    __le__ = _pair("less_equal")[0]
    __gt__ = _pair("greater")[0]
    __ge__ = _pair("greater_equal")[0]
    __neg__ = _single("negative")
    __abs__ = _single("abs")
    __invert__ = _single("logical_not")

    def __getitem__(self, key: Any) -> Tensor:
        return tf._ops.slicing.subscript(self, key)

    def __iter__(self) -> Iterator[Tensor]:
        dims = self.shape._dims
        if not dims or dims[0] is None:
            raise TypeError(f"Cannot iterate over a tensor of shape {self.shape}; use tf.map_fn")
        return (self[i] for i in range(dims[0]))
