"""A sequence of tensors for a loop to fill or read, on the ops for tensor lists."""

from __future__ import annotations

import copy
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.conversion import convert_to_tensor, get_static_value
from tailrace.v1._core.dtypes import as_dtype
from tailrace.v1._core.shapes import TensorShape
from tailrace.v1._core.tensor import Operation, Tensor

__all__ = ["TensorArray"]


class TensorArray:
    """It is a value: each write gives a new one. Gradients of any order pass through it."""

    handle = None

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        self.dtype = as_dtype(dtype).base_dtype
        self.dynamic_size = bool(dynamic_size)
        self._infers_shape = infer_shape
        # Shared with those that follow from it, since a loop's body is what learns the shape.
        self._element_shape = [TensorShape(element_shape)]
        self._static_size = None if dynamic_size else get_static_value(size)
        if flow is None:
            if size is None:
                raise ValueError("A TensorArray needs a size")
            flow = op(
                "TensorListReserve",
                self._shape_tensor(),
                tf.cast(size, tf.int32),
                element_dtype=self.dtype,
                name=name or "TensorArray",
            )
        self.flow: Tensor = flow

    @property
    def element_shape(self) -> TensorShape:
        return self._element_shape[0]

    def _parts(self) -> list[Tensor]:
        return [self.flow]

    def _with_flow(self, flow: Tensor) -> TensorArray:
        same = copy.copy(self)
        same.flow = flow
        return same

    def _shape_tensor(self) -> Tensor:
        dims = self.element_shape._dims
        return tf.constant(-1 if dims is None else [-1 if d is None else d for d in dims], tf.int32)

    def _learn(self, value: Any, first_axis: int) -> Tensor:
        tensor = convert_to_tensor(value, self.dtype)
        if self._infers_shape:
            self._element_shape[0] = self.element_shape.merge_with(tensor.shape[first_axis:])
        return tensor

    def _take(self, op_type: str, *inputs: Any, leading: list[Any], name: str | None) -> Tensor:
        value = op(
            op_type, self.flow, *inputs, self._shape_tensor(), element_dtype=self.dtype, name=name
        )
        value.set_shape(leading + self.element_shape)
        return value

    def read(self, index: Any, name: str | None = None) -> Tensor:
        return self._take("TensorListGetItem", tf.cast(index, tf.int32), leading=[], name=name)

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        return self._take("TensorListGather", tf.cast(indices, tf.int32), leading=[None], name=name)

    def stack(self, name: str | None = None) -> Tensor:
        return self._take("TensorListStack", leading=[self._static_size], name=name)

    def concat(self, name: str | None = None) -> Tensor:
        shape = [None] + self.element_shape[1:]
        return op(
            "TensorListConcat", self.flow, element_dtype=self.dtype, element_shape=shape, name=name
        )[0]

    def write(self, index: Any, value: Any, name: str | None = None) -> TensorArray:
        inputs = self.flow, tf.cast(index, tf.int32), self._learn(value, 0)
        grows = self.dynamic_size
        return self._with_flow(
            op("TensorListSetItem", *inputs, resize_if_index_out_of_bounds=grows, name=name)
        )

    def unstack(self, value: Any, name: str | None = None) -> TensorArray:
        value = self._learn(value, 1)
        if self.dynamic_size or value.shape[0] != self._static_size:
            return self.scatter(tf.range(tf.shape(value)[0]), value, name)
        return self._with_flow(op("TensorListFromTensor", value, tf.shape(value)[1:], name=name))

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> TensorArray:
        inputs = self.flow, self._learn(value, 1), tf.cast(indices, tf.int32)
        return self._with_flow(op("TensorListScatterIntoExistingList", *inputs, name=name))

    def split(self, value: Any, lengths: Any, name: str | None = None) -> TensorArray:
        value = convert_to_tensor(value, self.dtype)
        return self._with_flow(
            op("TensorListSplit", value, -1, tf.cast(lengths, tf.int64), name=name)
        )

    def size(self, name: str | None = None) -> Tensor:
        return op("TensorListLength", self.flow, name=name)

    def identity(self) -> TensorArray:
        return self._with_flow(tf.identity(self.flow))

    def close(self, name: str | None = None) -> Operation:
        return tf.no_op(name)

    def mark_used(self) -> None:
        """Has no effect: nothing warns of a result that is not used."""
