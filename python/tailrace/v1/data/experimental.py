"""Mostly transformations, for Dataset.apply."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.data._dataset import Dataset
from tailrace.v1.data._structure import flatten_like, pack

__getattr__ = lazy_attributes(
    __name__,
    {
        "data._dataset": "AUTOTUNE INFINITE_CARDINALITY UNKNOWN_CARDINALITY",
        "data._files": "CsvDataset",
        "data._iterator": "Optional",
    },
)

Transformation = Callable[[Dataset], Dataset]

Counter = Dataset.counter
RandomDataset = Dataset.random
cardinality = Dataset.cardinality
get_next_as_optional = tf.data.Iterator.get_next_as_optional
get_single_element = Dataset.get_single_element
sample_from_datasets = Dataset.sample_from_datasets


def _deferred(method: Callable[..., Dataset]) -> Callable[..., Transformation]:
    return lambda *args, **keywords: lambda dataset: method(dataset, *args, **keywords)


enumerate_dataset = _deferred(Dataset.enumerate)
group_by_window = _deferred(Dataset.group_by_window)
ignore_errors = _deferred(Dataset.ignore_errors)
scan = _deferred(Dataset.scan)
take_while = _deferred(Dataset.take_while)
unbatch = _deferred(Dataset.unbatch)
unique = _deferred(Dataset.unique)


def choose_from_datasets(
    datasets: list[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = False
) -> Dataset:
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def assert_cardinality(expected_cardinality: Any) -> Transformation:
    return lambda dataset: dataset._then("AssertCardinalityDataset", expected_cardinality)


def prefetch_to_device(device: str, buffer_size: Any = None) -> Transformation:
    return lambda dataset: dataset.prefetch(buffer_size)


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    return lambda dataset: dataset


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> Transformation:
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    return lambda dataset: dataset.map(map_func).batch(batch_size, drop_remainder)


map_and_batch_with_legacy_function = map_and_batch


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    """The order is that of Dataset.interleave, even if `sloppy`."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length)


def parse_example_dataset(
    features: dict[str, Any], num_parallel_calls: Any = 1, deterministic: bool | None = None
) -> Transformation:
    return lambda dataset: dataset.map(lambda batch: tf.io.parse_example(batch, features))


def bucket_by_sequence_length(
    element_length_func: Callable[..., Any],
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
) -> Transformation:
    """Batches elements of like length. A bucket begins at each boundary."""
    if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
        raise ValueError("`bucket_batch_sizes` must be one longer than `bucket_boundaries`")

    def bucket_of(*element: Any) -> tf.Tensor:
        length = tf.cast(element_length_func(*element), tf.int64)
        return tf.reduce_sum(tf.cast(tf.constant(bucket_boundaries, tf.int64) <= length, tf.int64))

    def size_of(bucket: tf.Tensor) -> tf.Tensor:
        return tf.constant(bucket_batch_sizes, tf.int64)[bucket]

    def batches_of(bucket: tf.Tensor, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(size_of(bucket), drop_remainder)
        shapes = window.output_shapes if padded_shapes is None else padded_shapes
        if pad_to_bucket_boundary:
            longest = tf.gather(tf.constant(bucket_boundaries, tf.int64), bucket) - 1
            stated = [
                tf.TensorShape(shape).as_list()
                for shape in flatten_like(window.element_spec, shapes)
            ]
            shapes = pack(
                window.element_spec,
                [[longest if dim is None else dim for dim in dims] for dims in stated],
            )
        return window.padded_batch(size_of(bucket), shapes, padding_values, drop_remainder)

    return lambda dataset: dataset.group_by_window(bucket_of, batches_of, window_size_func=size_of)


class TFRecordWriter:
    """Writes a dataset of strings. The file appears when it is whole."""

    def __init__(self, filename: Any, compression_type: Any = None) -> None:
        self._settings = filename, "" if compression_type is None else compression_type

    def write(self, dataset: Dataset) -> tf.Operation:
        return op("DatasetToTFRecord", dataset._variant_tensor, *self._settings)
