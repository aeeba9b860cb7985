"""Values that are made of several tensors."""

from __future__ import annotations

from typing import Any, NamedTuple

import tailrace.v1 as tf
from tailrace.v1._core.conversion import convert_to_tensor, static_shape_in
from tailrace.v1._core.dtypes import DType, as_dtype, int64
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.shapes import TensorShape
from tailrace.v1._core.tensor import Tensor, session_for

__all__ = ["IndexedSlices", "SparseTensor", "SparseTensorValue", "TensorSpec"]


class IndexedSlicesValue(NamedTuple):
    values: Any
    indices: Any
    dense_shape: Any


class SparseTensorValue(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


class _Composite:
    values: Tensor
    dense_shape: Any

    def _parts(self) -> list[Tensor]:
        """The arguments of its constructor, and of its value's."""
        raise NotImplementedError

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def op(self) -> tf.Operation:
        return self.values.op

    @property
    def graph(self) -> tf.Graph:
        return self.values.graph

    @property
    def shape(self) -> TensorShape:
        return TensorShape(None) if self.dense_shape is None else static_shape_in(self.dense_shape)

    def get_shape(self) -> TensorShape:
        return self.shape

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return session_for(self.graph, session).run(self, feed_dict)

    def __str__(self) -> str:
        fields = zip(self._value_type._fields, self._parts(), strict=False)
        return f"{type(self).__name__}({', '.join(f'{name}={part}' for name, part in fields)})"

    _value_type: Any


class IndexedSlices(_Composite):
    """Some rows of a tensor that is zero elsewhere, as the gradient of a gather is."""

    _value_type = IndexedSlicesValue

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values = convert_to_tensor(values)
        self.indices = convert_to_tensor(indices)
        self.dense_shape = None if dense_shape is None else convert_to_tensor(dense_shape)

    def _parts(self) -> list[Tensor]:
        return [self.values, self.indices] + [self.dense_shape] * (self.dense_shape is not None)

    def _dense(self, name: str | None = None) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices need a dense_shape to become a Tensor")
        return tf.unsorted_segment_sum(self.values, self.indices, self.dense_shape[0], name=name)

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def device(self) -> str:
        return self.values.device

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self.values, self.indices, self.dense_shape)


class SparseTensor(_Composite):
    """The coordinates and values of the elements that are not zero."""

    _value_type = SparseTensorValue

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, int64, "dense_shape")
        count, rank = self.indices.shape.with_rank(2)
        self.values.shape.assert_is_compatible_with([count])
        self.dense_shape.shape.assert_is_compatible_with([rank])
        self._stated_shape = TensorShape(None)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        value = sparse_tensor_value
        return (
            value if isinstance(value, cls) else cls(value.indices, value.values, value.dense_shape)
        )

    def _parts(self) -> list[Tensor]:
        return [self.indices, self.values, self.dense_shape]

    @property
    def shape(self) -> TensorShape:
        return super().shape.merge_with(self._stated_shape)

    def set_shape(self, shape: Any) -> None:
        self._stated_shape = self.shape.merge_with(shape)

    def with_values(self, new_values: Any) -> SparseTensor:
        same = SparseTensor(self.indices, new_values, self.dense_shape)
        same.set_shape(self.shape)
        return same

    def _with_dense(self, op_type: str, dense: Any) -> SparseTensor:
        return self.with_values(tf._core.apply.op(op_type, *self._parts(), dense))

    def __mul__(self, dense: Any) -> SparseTensor:
        return self._with_dense("SparseDenseCwiseMul", dense)

    def __truediv__(self, dense: Any) -> SparseTensor:
        return self._with_dense("SparseDenseCwiseDiv", dense)

    def __neg__(self) -> SparseTensor:
        return self.with_values(-self.values)


class TensorSpec:
    """A shape and a dtype."""

    def __init__(self, shape: Any, dtype: Any = "float32", name: str | None = None) -> None:
        self.shape = TensorShape(shape)
        self.dtype = as_dtype(dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype, name)

    def is_compatible_with(self, other: Any) -> bool:
        return self.dtype.is_compatible_with(other.dtype) and self.shape.is_compatible_with(
            other.shape
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
