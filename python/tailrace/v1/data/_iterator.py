"""Iterators, which keep a place in a dataset."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.function import Function
from tailrace.v1.data._structure import (
    Described,
    attrs_of,
    decode,
    flatten,
    flatten_like,
    spec_from,
)

if TYPE_CHECKING:
    from tailrace.v1.data._dataset import Dataset


class Optional:
    """An element, or nothing."""

    def __init__(self, variant_tensor: tf.Tensor, element_spec: Any) -> None:
        self._variant_tensor = variant_tensor
        self.element_spec = element_spec

    def has_value(self, name: str | None = None) -> tf.Tensor:
        return op("OptionalHasValue", self._variant_tensor, name=name)

    def get_value(self, name: str | None = None) -> Any:
        spec = self.element_spec
        return decode(
            spec, op("OptionalGetValue", self._variant_tensor, **attrs_of(spec), name=name)
        )


class Iterator(Described):
    """Each run of get_next() gives the next element, and at the end raises OutOfRangeError."""

    def __init__(self, resource: tf.Tensor, element_spec: Any) -> None:
        self._resource = resource
        self.element_spec = element_spec
        self._initializer: tf.Operation | None = None
        self._string_handle: tf.Tensor | None = None
        if not tf.executing_eagerly():
            self._string_handle = op("IteratorToStringHandle", resource)

    @staticmethod
    def _unstarted(spec: Any, shared_name: str | None) -> Iterator:
        if tf.executing_eagerly():
            return Iterator(op("AnonymousIteratorV3", **attrs_of(spec)), spec)
        return Iterator(
            op("IteratorV2", shared_name=shared_name or "", container="", **attrs_of(spec)), spec
        )

    @staticmethod
    def from_structure(
        output_types: Any,
        output_shapes: Any = None,
        shared_name: str | None = None,
        output_classes: Any = None,
    ) -> Iterator:
        """One that make_initializer can start on any dataset of such elements."""
        return Iterator._unstarted(
            spec_from(output_types, output_shapes, output_classes), shared_name
        )

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        """Whichever iterator's string_handle() is the value of `string_handle` in a run."""
        spec = spec_from(output_types, output_shapes, output_classes)
        return Iterator(op("IteratorFromStringHandleV2", string_handle, **attrs_of(spec)), spec)

    @property
    def initializer(self) -> tf.Operation:
        if self._initializer is None:
            raise ValueError("This iterator has no initializer; see make_initializer")
        return self._initializer

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> tf.Operation:
        theirs = flatten_like(self.element_spec, dataset.element_spec)
        for wanted, given in zip(flatten(self.element_spec), theirs, strict=True):
            if not wanted.is_compatible_with(given):
                raise TypeError(f"The iterator expects {wanted}, but the dataset has {given}")
        return op(
            "MakeIterator", dataset._variant_tensor, self._resource, name=name or "make_initializer"
        )

    def get_next(self, name: str | None = None) -> Any:
        spec = self.element_spec
        return decode(spec, op("IteratorGetNext", self._resource, **attrs_of(spec), name=name))

    def get_next_as_optional(self) -> Optional:
        spec = self.element_spec
        return Optional(op("IteratorGetNextAsOptional", self._resource, **attrs_of(spec)), spec)

    def string_handle(self, name: str | None = None) -> tf.Tensor:
        if name is None and self._string_handle is not None:
            return self._string_handle
        return op("IteratorToStringHandle", self._resource, name=name)

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        if not tf.executing_eagerly():
            raise RuntimeError("In a graph an iterator is not iterable; run its get_next()")
        try:
            return self.get_next()
        except tf.errors.OutOfRangeError:
            raise StopIteration from None

    next = __next__


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    """Its initializer has to be run first, and may be fed and run again."""
    if tf.executing_eagerly():
        raise RuntimeError("Under eager execution, use `for element in dataset`")
    with dataset._variant_tensor.graph.as_default():
        iterator = Iterator._unstarted(dataset.element_spec, shared_name)
        iterator._initializer = iterator.make_initializer(dataset, "MakeIterator")
    return iterator


def _check_self_contained(variant: tf.Tensor) -> None:
    seen: set[tf.Operation] = set()
    pending = [variant.op]
    while pending:
        operation = pending.pop()
        has_state = any(
            out.dtype._is_ref_dtype or out.dtype is tf.resource for out in operation.outputs
        )
        if has_state or operation.type == "Placeholder":
            raise ValueError(
                f"A one-shot iterator cannot depend on a placeholder, variable or table, such as "
                f"'{operation.name}'. Use make_initializable_iterator()"
            )
        sources = {tensor.op for tensor in operation.inputs}.union(operation.control_inputs)
        pending += sources - seen
        seen |= sources


def make_one_shot_iterator(dataset: Dataset) -> Iterator:
    """It starts by itself, and goes through the dataset once."""
    spec, variant = dataset.element_spec, dataset._variant_tensor
    if tf.executing_eagerly():
        iterator = Iterator._unstarted(spec, None)
        iterator.make_initializer(dataset)
        return iterator
    _check_self_contained(variant)
    with variant.graph.as_default():
        tf.get_seed(None)  # As TensorFlow does, which decides the seeds of later ops.
        factory = Function("make_dataset", variant.graph, [], [variant])
        return Iterator(op("OneShotIterator", dataset_factory=factory, **attrs_of(spec)), spec)
