"""Datasets, and what makes one of another."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.data import _generator, _iterator, _structure
from tailrace.v1.data._structure import DatasetSpec, TensorSpec, Traced, attrs_of, each, flatten

AUTOTUNE = -1
INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2

_Result = TypeVar("_Result")


def made_by(op_type: str, spec: Any, /, *inputs: Any, **attrs: Any) -> Dataset:
    """Applies an op whose elements have that spec."""
    inputs = tuple(getattr(value, "_variant_tensor", value) for value in inputs)
    return Dataset(op(op_type, *inputs, **attrs_of(spec), **attrs), spec)


def seeds_for(seed: Any) -> tuple[Any, Any]:
    if tf.is_tensor(seed):
        return tf.get_seed(1)[0], tf.cast(seed, tf.int64)
    first, second = tf.get_seed(seed)
    return first or 0, second or 0


def _int64(value: Any) -> Any:
    return tf.cast(value, tf.int64) if tf.is_tensor(value) else value


def _fixed_size(batch_size: Any, drop_remainder: Any) -> int | None:
    size = tf.get_static_value(batch_size) if tf.get_static_value(drop_remainder) else None
    return None if size is None else int(size)


def _padded_shape(shape: Any, spec: TensorSpec) -> tf.Tensor:
    if isinstance(shape, (list, tuple)) and any(map(tf.is_tensor, shape)):
        shape = tf.stack([tf.cast(-1 if dim is None else dim, tf.int64) for dim in shape])
    if tf.is_tensor(shape):
        return _int64(shape)
    if isinstance(shape, (list, tuple)):
        shape = [None if dim == -1 else dim for dim in shape]
    shape = tf.TensorShape(shape)
    if shape.rank is None or spec.shape.rank not in (None, shape.rank):
        raise ValueError(f"A component of shape {spec.shape} cannot be padded to the shape {shape}")
    return tf.constant([-1 if dim is None else dim for dim in shape.as_list()], tf.int64)


class Options:
    """Takes any setting, at any depth. None has an effect, since nothing runs ahead."""

    def __getattr__(self, name: str) -> Options:
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Options())


class Dataset(_structure.Described):
    """A sequence of elements, each a tensor or a structure of tuples and dicts of them."""

    def __init__(self, variant_tensor: tf.Tensor, element_spec: Any) -> None:
        self._variant_tensor = variant_tensor
        self.element_spec = element_spec

    def _then(self, op_type: str, /, *inputs: Any, **attrs: Any) -> Dataset:
        return made_by(op_type, self.element_spec, self, *inputs, **attrs)

    @staticmethod
    def _of(op_type: str, spec: Any, tensors: list[tf.Tensor], name: str | None) -> Dataset:
        variant = op(op_type, tensors, output_shapes=attrs_of(spec)["output_shapes"], name=name)
        return Dataset(variant, spec)

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        element = _structure.converted(tensors)
        spec = each(_structure.spec_of, element)
        return Dataset._of("TensorDataset", spec, _structure.encode(element), name)

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        if isinstance(tensors, list) and tensors and isinstance(tensors[0], Dataset):
            variants = tf.stack([dataset._variant_tensor for dataset in tensors])
            spec = DatasetSpec(tensors[0].element_spec)
            return Dataset._of("TensorSliceDataset", spec, [variants], name)
        whole = _structure.converted(tensors)
        spec = each(lambda value: _structure.spec_of(value)._unbatched(), whole)
        rows = tf.TensorShape([None])
        for value in flatten(whole):
            rows = rows.merge_with(value.shape[:1] if value.shape else None)
        return Dataset._of("TensorSliceDataset", spec, _structure.encode(whole, True), name)

    @staticmethod
    def from_sparse_tensor_slices(sparse_tensor: tf.SparseTensor) -> Dataset:
        parts = sparse_tensor.indices, sparse_tensor.values, sparse_tensor.dense_shape
        rank = sparse_tensor.shape.rank and sparse_tensor.shape.rank - 1
        shapes = [None, rank], [None], [rank]
        spec = _structure.spec_from((tf.int64, sparse_tensor.dtype, tf.int64), shapes)
        return Dataset(op("SparseTensorSliceDataset", *parts), spec)

    @staticmethod
    def from_generator(
        generator: Callable[..., Any],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Any = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> Dataset:
        """Each pass calls `generator` anew, with the values of `args`."""
        if not callable(generator):
            raise TypeError("`generator` must be callable, and return a new iterator each time")
        if (output_types is None) == (output_signature is None):
            raise TypeError("Give either `output_types` or `output_signature`")
        stated = output_signature or _structure.spec_from(output_types, output_shapes)
        spec = each(_structure.spec_of, stated)
        functions = _generator.functions_for(generator, spec, args or ())
        captures = [function.captured for function in functions.values()]
        return made_by("GeneratorDataset", spec, *captures, **functions, name=name)

    @staticmethod
    def range(*args: Any, output_type: Any = "int64", name: str | None = None) -> Dataset:
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes 1 to 3 numbers, but got {len(args)}")
        bounds = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        return made_by("RangeDataset", TensorSpec([], output_type), *map(_int64, bounds), name=name)

    @staticmethod
    def counter(start: Any = 0, step: Any = 1, dtype: Any = "int64") -> Dataset:
        first = tf.convert_to_tensor(start, dtype)
        return Dataset.from_tensors(0).repeat().scan(first, lambda n, _: (n + step, n))

    @staticmethod
    def random(seed: Any = None) -> Dataset:
        return made_by("RandomDataset", TensorSpec([], tf.int64), *seeds_for(seed))

    @staticmethod
    def list_files(file_pattern: Any, shuffle: bool | None = None, seed: Any = None) -> Dataset:
        """The files that match a pattern or any of several, shuffled unless `shuffle` is False."""
        if isinstance(file_pattern, os.PathLike):
            file_pattern = os.fspath(file_pattern)
        with tf.name_scope("list_files"):
            files = op("MatchingFiles", file_pattern)
            count = tf.size(files, out_type=tf.int64)
            found = op("Assert", count > 0, ["No files matched pattern:", file_pattern])
            with tf.control_dependencies([found]):
                dataset = Dataset.from_tensor_slices(tf.identity(files))
            return dataset if shuffle is False else dataset.shuffle(tf.maximum(count, 1), seed)

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: str | None = None) -> Dataset:
        datasets = datasets or (args[0] if len(args) == 1 else args)
        if not all(isinstance(part, Dataset) for part in flatten(datasets)):
            raise TypeError(f"Dataset.zip takes tuples and dicts of datasets, not {datasets!r}")
        spec = each(lambda part: part.element_spec, datasets)
        return made_by(
            "ZipDataset", spec, [part._variant_tensor for part in flatten(datasets)], name=name
        )

    @staticmethod
    def choose_from_datasets(
        datasets: list[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = True
    ) -> Dataset:
        spec = datasets[0].element_spec
        for other in datasets[1:]:
            spec = _structure.relaxed(spec, other.element_spec, "The datasets")
        variants = [dataset._variant_tensor for dataset in datasets]
        stops = stop_on_empty_dataset
        return made_by(
            "DirectedInterleaveDataset", spec, choice_dataset, variants, stop_on_empty_dataset=stops
        )

    @staticmethod
    def sample_from_datasets(
        datasets: list[Dataset],
        weights: Any = None,
        seed: Any = None,
        stop_on_empty_dataset: bool = False,
    ) -> Dataset:
        if isinstance(weights, (list, tuple)) and not any(map(tf.is_tensor, weights)):
            # The choices would go on for ever if they could not reach the last open dataset.
            datasets = [part for part, weight in zip(datasets, weights, strict=True) if weight > 0]
            weights = [float(weight) for weight in weights if weight > 0]
        if not isinstance(weights, Dataset):
            weights = Dataset.from_tensors(
                [1.0] * len(datasets) if weights is None else weights
            ).repeat()

        def choose(odds: tf.Tensor, seeds: tf.Tensor) -> tf.Tensor:
            return op("StatelessMultinomial", tf.log(odds)[None], 1, seeds)[0, 0]

        choices = Dataset.zip(weights, Dataset.random(seed).batch(2)).map(choose)
        return Dataset.choose_from_datasets(datasets, choices, stop_on_empty_dataset)

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        f = Traced(map_func, self.element_spec)
        return made_by(
            "MapDataset", f.result_spec, self, f.captured, f=f, preserve_cardinality=True, name=name
        )

    map_with_legacy_function = map

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        f = Traced(predicate, self.element_spec).returning(tf.bool, "predicate")
        return self._then("FilterDataset", f.captured, predicate=f, name=name)

    def take_while(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        f = Traced(predicate, self.element_spec).returning(tf.bool, "predicate")
        return self._then("TakeWhileDataset", f.captured, predicate=f, name=name)

    def flat_map(self, map_func: Callable[..., Dataset], name: str | None = None) -> Dataset:
        f = Traced(map_func, self.element_spec)
        return made_by("FlatMapDataset", f.inner_spec("map_func"), self, f.captured, f=f, name=name)

    def interleave(
        self,
        map_func: Callable[..., Dataset],
        cycle_length: Any = None,
        block_length: Any = None,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        f = Traced(map_func, self.element_spec)
        cycle = AUTOTUNE if cycle_length is None else _int64(cycle_length)
        block = 1 if block_length is None else _int64(block_length)
        spec = f.inner_spec("map_func")
        return made_by("InterleaveDataset", spec, self, f.captured, cycle, block, f=f, name=name)

    def scan(self, initial_state: Any, scan_func: Callable[[Any, Any], Any]) -> Dataset:
        """`scan_func` takes the state and an element, and gives the next state and a result."""
        state = _structure.converted(initial_state)
        f, _ = _structure.traced_with_state(
            scan_func, state, self.element_spec, lambda pair: pair[0]
        )
        inputs = self, _structure.encode(state), f.captured
        return made_by("ScanDataset", f.result_spec[1], *inputs, f=f, preserve_cardinality=True)

    def reduce(self, initial_state: Any, reduce_func: Callable[[Any, Any], Any]) -> Any:
        state = _structure.converted(initial_state)
        f, spec = _structure.traced_with_state(
            reduce_func, state, self.element_spec, lambda new: new
        )
        inputs = self._variant_tensor, _structure.encode(state), f.captured
        return _structure.decode(spec, op("ReduceDataset", *inputs, f=f, **attrs_of(spec)))

    def batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        size = _fixed_size(batch_size, drop_remainder)
        spec = each(lambda part: part._batched(size), self.element_spec)
        return made_by("BatchDatasetV2", spec, self, _int64(batch_size), drop_remainder, name=name)

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> Dataset:
        """An unknown dimension is padded to the batch's largest, by default with 0 or ""."""
        structure, parts = self.element_spec, flatten(self.element_spec)
        if any(type(part) is not TensorSpec for part in parts):
            raise TypeError(f"Only dense tensors can be padded, and not {structure}")
        stated = self.output_shapes if padded_shapes is None else padded_shapes
        shapes = list(map(_padded_shape, _structure.flatten_like(structure, stated), parts))
        if not _structure.is_nested(padding_values):
            padding_values = each(lambda _: padding_values, structure)
        values = [
            tf.zeros([], part.dtype) if value is None else tf.convert_to_tensor(value, part.dtype)
            for part, value in zip(
                parts, _structure.flatten_like(structure, padding_values), strict=True
            )
        ]
        size = _fixed_size(batch_size, drop_remainder)
        padded = [
            TensorSpec(tf._core.conversion.static_shape_in(shape), part.dtype)._batched(size)
            for part, shape in zip(parts, shapes, strict=True)
        ]
        inputs = self._variant_tensor, _int64(batch_size), shapes, values, drop_remainder
        output_shapes = [part.shape for part in padded]
        variant = op("PaddedBatchDatasetV2", *inputs, output_shapes=output_shapes, name=name)
        return Dataset(variant, _structure.pack(structure, padded))

    def unbatch(self, name: str | None = None) -> Dataset:
        spec, source = each(lambda part: part._unbatched(), self.element_spec), self
        if any(type(part) is not TensorSpec for part in flatten(spec)):
            f = Traced(lambda *element: element, self.element_spec, by_rows=True)
            source = self._then("MapDataset", f.captured, f=f)
        return made_by("UnbatchDataset", spec, source, name=name)

    def window(
        self, size: Any, shift: Any = None, stride: Any = 1, drop_remainder: Any = False
    ) -> Dataset:
        """Each component of an element becomes a dataset."""
        steps = map(_int64, (size, size if shift is None else shift, stride))
        return made_by(
            "WindowDataset", each(DatasetSpec, self.element_spec), self, *steps, drop_remainder
        )

    def group_by_window(
        self,
        key_func: Callable[..., Any],
        reduce_func: Callable[[tf.Tensor, Dataset], Dataset],
        window_size: Any = None,
        window_size_func: Callable[[tf.Tensor], Any] | None = None,
    ) -> Dataset:
        if (window_size is None) == (window_size_func is None):
            raise ValueError("Give either `window_size` or `window_size_func`")
        number = TensorSpec([], tf.int64)

        def giving_number(function: Callable[..., Any], spec: Any, what: str) -> Traced:
            traced = Traced(lambda *args: tf.convert_to_tensor(function(*args), tf.int64), spec)
            return traced.returning(tf.int64, what)

        key = giving_number(key_func, self.element_spec, "key_func")
        reduce = Traced(reduce_func, (number, DatasetSpec(self.element_spec)))
        size = giving_number(
            window_size_func or (lambda _: window_size), number, "window_size_func"
        )
        inputs = self, key.captured, reduce.captured, size.captured
        functions = {"key_func": key, "reduce_func": reduce, "window_size_func": size}
        return made_by(
            "GroupByWindowDataset", reduce.inner_spec("reduce_func"), *inputs, **functions
        )

    def bucket_by_sequence_length(self, *args: Any, **keywords: Any) -> Dataset:
        return self.apply(tf.data.experimental.bucket_by_sequence_length(*args, **keywords))

    def shuffle(
        self,
        buffer_size: Any,
        seed: Any = None,
        reshuffle_each_iteration: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        inputs = _int64(buffer_size), *seeds_for(seed)
        return self._then(
            "ShuffleDataset", *inputs, reshuffle_each_iteration=reshuffle_each_iteration, name=name
        )

    def repeat(self, count: Any = None, name: str | None = None) -> Dataset:
        return self._then("RepeatDataset", -1 if count is None else _int64(count), name=name)

    def take(self, count: Any, name: str | None = None) -> Dataset:
        return self._then("TakeDataset", _int64(count), name=name)

    def skip(self, count: Any, name: str | None = None) -> Dataset:
        return self._then("SkipDataset", _int64(count), name=name)

    def shard(self, num_shards: Any, index: Any, name: str | None = None) -> Dataset:
        return self._then("ShardDataset", _int64(num_shards), _int64(index), name=name)

    def cache(self, filename: Any = "", name: str | None = None) -> Dataset:
        """In memory, whatever the `filename`."""
        return self._then("CacheDataset", filename, name=name)

    def prefetch(self, buffer_size: Any, name: str | None = None) -> Dataset:
        """Changes nothing: an element is computed when a run asks for it."""
        size = AUTOTUNE if buffer_size is None else _int64(buffer_size)
        return self._then("PrefetchDataset", size, name=name)

    def unique(self, name: str | None = None) -> Dataset:
        return self._then("UniqueDataset", name=name)

    def ignore_errors(self, log_warning: bool = False, name: str | None = None) -> Dataset:
        return self._then("IgnoreErrorsDataset", name=name)

    def concatenate(self, dataset: Dataset, name: str | None = None) -> Dataset:
        spec = _structure.relaxed(self.element_spec, dataset.element_spec, "The datasets")
        return made_by("ConcatenateDataset", spec, self, dataset, name=name)

    def enumerate(self, start: Any = 0, name: str | None = None) -> Dataset:
        return Dataset.zip(Dataset.range(start, np.iinfo(np.int64).max), self, name=name)

    def apply(self, transformation_func: Callable[[Dataset], _Result]) -> _Result:
        return transformation_func(self)

    def options(self) -> Options:
        return Options()

    def with_options(self, options: Options, name: str | None = None) -> Dataset:
        return self

    def cardinality(self) -> tf.Tensor:
        return op("DatasetCardinality", self._variant_tensor)

    def get_single_element(self, name: str | None = None) -> Any:
        attrs = attrs_of(self.element_spec)
        tensors = op("DatasetToSingleElement", self._variant_tensor, **attrs, name=name)
        return _structure.decode(self.element_spec, tensors)

    make_one_shot_iterator = _iterator.make_one_shot_iterator
    make_initializable_iterator = _iterator.make_initializable_iterator

    def __iter__(self) -> _iterator.Iterator:
        if not tf.executing_eagerly():
            raise RuntimeError(
                "A dataset is iterable only under eager execution. In a graph, run "
                "`dataset.make_one_shot_iterator().get_next()`"
            )
        return self.make_one_shot_iterator()

    def as_numpy_iterator(self) -> Iterator[Any]:
        def value_of(part: Any) -> Any:
            if isinstance(part, tf.SparseTensor):
                return tf.SparseTensorValue(
                    *map(value_of, (part.indices, part.values, part.dense_shape))
                )
            return part.numpy()

        return (each(value_of, element) for element in self)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        count = (
            int(np.asarray(self.cardinality())) if tf.executing_eagerly() else UNKNOWN_CARDINALITY
        )
        if count < 0:
            raise TypeError("The dataset's length is infinite, or is not known without a run")
        return count

    def __repr__(self) -> str:
        return f"<{type(self).__name__} shapes: {self.output_shapes}, types: {self.output_types}>"
