"""The structure of a dataset's elements, and the flat lists of tensors that ops take for them.

Tuples and dicts are structure. A list is a value, as it is for tf.constant.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.function import Function, FunctionGraph
from tailrace.v1.nest import _children, _sequence_like


def is_nested(value: Any) -> bool:
    return isinstance(value, (tuple, Mapping)) and not isinstance(value, tf.SparseTensorValue)


def flatten(value: Any) -> list[Any]:
    if not is_nested(value):
        return [value]
    return [leaf for child in _children(value) for leaf in flatten(child)]


def pack(structure: Any, leaves: Iterable[Any]) -> Any:
    def packed(part: Any, rest: Iterator[Any]) -> Any:
        if not is_nested(part):
            return next(rest)
        return _sequence_like(part, [packed(child, rest) for child in _children(part)])

    return packed(structure, iter(leaves))


def each(function: Callable[[Any], Any], structure: Any) -> Any:
    return pack(structure, [function(leaf) for leaf in flatten(structure)])


def flatten_like(structure: Any, value: Any) -> list[Any]:
    """The parts of `value` that stand where `structure` has its leaves."""
    if not is_nested(structure):
        return [value]
    if isinstance(structure, Mapping):
        fits = isinstance(value, Mapping) and structure.keys() == value.keys()
    else:
        fits = isinstance(value, (tuple, list)) and len(structure) == len(value)
    if not fits:
        outline = each(lambda _: ".", structure)
        raise TypeError(f"Expected a structure like {outline}, but got {value!r:.200}")
    pairs = zip(_children(structure), _children(value), strict=True)
    return [part for inner, child in pairs for part in flatten_like(inner, child)]


class TensorSpec(tf.TensorSpec):
    """Of a dense component."""

    @property
    def value_type(self) -> type:
        return tf.Tensor

    def is_compatible_with(self, other: Any) -> bool:
        spec = spec_of(other)
        return type(spec) is type(self) and super().is_compatible_with(spec)

    def _with_shape(self, shape: Any) -> TensorSpec:
        return type(self)(shape, self.dtype)

    def _batched(self, size: int | None) -> TensorSpec:
        return self._with_shape(tf.TensorShape([size]).concatenate(self.shape))

    def _unbatched(self) -> TensorSpec:
        if self.shape.rank == 0:
            raise ValueError("Unbatching a tensor is only supported for rank >= 1")
        return self._with_shape(self.shape[1:] if self.shape else None)

    def _carrier(self) -> TensorSpec:
        """Of the one tensor that stands for such a value."""
        return self

    def _encode(self, value: Any, by_rows: bool) -> tf.Tensor:
        return value

    def _decode(self, tensor: tf.Tensor) -> Any:
        return tensor


class SparseTensorSpec(TensorSpec):
    """The dense shape and dtype of a sparse tensor."""

    @property
    def value_type(self) -> type:
        return tf.SparseTensor

    def _carrier(self) -> TensorSpec:
        return TensorSpec(None, tf.variant)

    def _encode(self, value: Any, by_rows: bool) -> tf.Tensor:
        op_type = "SerializeManySparse" if by_rows else "SerializeSparse"
        return op(op_type, value.indices, value.values, value.dense_shape, out_type=tf.variant)

    def _decode(self, tensor: tf.Tensor) -> Any:
        indices, values, dense_shape = op("DeserializeSparse", tensor, dtype=self.dtype)
        if self.shape and not tf.executing_eagerly():
            indices.set_shape([None, self.shape.rank])
            dense_shape.set_shape([self.shape.rank])
        sparse = tf.SparseTensor(indices, values, dense_shape)
        sparse.set_shape(self.shape)
        return sparse

    def __repr__(self) -> str:
        return f"Sparse{super().__repr__()}"


class DatasetSpec(TensorSpec):
    """Of a dataset that is itself an element, as a window is."""

    def __init__(self, element_spec: Any) -> None:
        super().__init__([], tf.variant)
        self.element_spec = element_spec

    @property
    def value_type(self) -> type:
        return tf.data.Dataset

    def _with_shape(self, shape: Any) -> TensorSpec:
        if tf.TensorShape(shape).rank != 0:
            raise TypeError("Datasets cannot be batched or sliced; flatten them with flat_map")
        return self

    def _encode(self, value: Any, by_rows: bool) -> tf.Tensor:
        return value._variant_tensor

    def _decode(self, tensor: tf.Tensor) -> Any:
        return tf.data.Dataset(tensor, self.element_spec)

    def __repr__(self) -> str:
        return f"DatasetSpec({self.element_spec!r})"


def spec_of(value: Any) -> TensorSpec:
    if isinstance(value, TensorSpec):
        return value
    if isinstance(value, tf.data.Dataset):
        return DatasetSpec(value.element_spec)
    kind = SparseTensorSpec if isinstance(value, tf.SparseTensor) else TensorSpec
    return kind(value.shape, value.dtype.base_dtype)


def spec_from(types: Any, shapes: Any = None, classes: Any = None) -> Any:
    dtypes = flatten(types)
    unstated = [None] * len(dtypes)
    parts = [unstated if part is None else flatten_like(types, part) for part in (shapes, classes)]
    specs = [
        (SparseTensorSpec if kind is tf.SparseTensor else TensorSpec)(
            shape, tf.as_dtype(dtype).base_dtype
        )
        for dtype, shape, kind in zip(dtypes, *parts, strict=True)
    ]
    return pack(types, specs)


def converted(element: Any) -> Any:
    def convert(value: Any) -> Any:
        if isinstance(value, tf.data.Dataset):
            return value
        tensor = tf.convert_to_tensor_or_sparse_tensor(value)
        return tf.identity(tensor) if tensor.dtype._is_ref_dtype else tensor

    return each(convert, element)


def encode(element: Any, by_rows: bool = False) -> list[tf.Tensor]:
    """With `by_rows`, each tensor can be sliced along the value's first axis."""
    return [spec_of(value)._encode(value, by_rows) for value in flatten(element)]


def decode(spec: Any, tensors: Sequence[tf.Tensor]) -> Any:
    pairs = zip(flatten(spec), tensors, strict=True)
    return pack(spec, [part._decode(tensor) for part, tensor in pairs])


def attrs_of(spec: Any) -> dict[str, Any]:
    carriers = [part._carrier() for part in flatten(spec)]
    return {
        "output_types": [carrier.dtype for carrier in carriers],
        "output_shapes": [carrier.shape for carrier in carriers],
    }


def relaxed(spec: Any, other: Any, what: str) -> Any:
    """What admits the elements of both."""
    pairs = list(zip(flatten(spec), flatten_like(spec, other), strict=True))
    if any(type(a) is not type(b) or a.dtype is not b.dtype for a, b in pairs):
        raise TypeError(f"{what} differ in type: {spec} and {other}")
    return pack(
        spec, [a._with_shape(a.shape.most_specific_compatible_shape(b.shape)) for a, b in pairs]
    )


class Described:
    """TensorFlow 1's ways to ask for `element_spec`."""

    element_spec: Any

    @property
    def output_types(self) -> Any:
        return each(lambda spec: spec.dtype, self.element_spec)

    @property
    def output_shapes(self) -> Any:
        return each(lambda spec: spec.shape, self.element_spec)

    @property
    def output_classes(self) -> Any:
        return each(lambda spec: spec.value_type, self.element_spec)


class Traced(Function):
    """A Python function of elements. A plain tuple is spread over its parameters."""

    def __init__(self, function: Callable[..., Any], spec: Any, by_rows: bool = False) -> None:
        graph = FunctionGraph()
        with graph.as_default():
            carriers = [part._carrier() for part in flatten(spec)]
            inputs = [tf.placeholder(part.dtype, part.shape, "args") for part in carriers]
            element = decode(spec, inputs)
            result = function(*element) if type(element) is tuple else function(element)
            # As from tf.py_func, a list of results is a tuple.
            result = converted(tuple(result) if isinstance(result, list) else result)
            outputs = [graph.own(tensor) for tensor in encode(result, by_rows)]
        self.result_spec = each(spec_of, result)
        self.captured = graph.captured
        super().__init__("dataset_function", graph, inputs + graph.capture_arguments, outputs)

    def returning(self, dtype: tf.DType, what: str) -> Traced:
        spec = self.result_spec
        if is_nested(spec) or not TensorSpec([], dtype).is_compatible_with(spec):
            raise ValueError(f"`{what}` must return a scalar of dtype {dtype.name}, not {spec}")
        return self

    def inner_spec(self, what: str) -> Any:
        """For a function that returns a dataset: that of its elements."""
        if not isinstance(self.result_spec, DatasetSpec):
            raise TypeError(f"`{what}` must return a Dataset, not {self.result_spec}")
        return self.result_spec.element_spec


def traced_with_state(
    function: Callable[[Any, Any], Any], state: Any, spec: Any, state_in: Callable[[Any], Any]
) -> tuple[Traced, Any]:
    """Traces again until the state's shapes hold for every step. Gives the state's spec too."""
    state_spec = each(spec_of, state)
    while True:
        traced = Traced(function, (state_spec, spec))
        wider = relaxed(state_spec, state_in(traced.result_spec), "The old and the new state")
        if flatten(wider) == flatten(state_spec):
            return traced, state_spec
        state_spec = wider
