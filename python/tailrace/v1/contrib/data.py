"""Where tf.data and tf.data.experimental were first found."""

from __future__ import annotations

from typing import Any

from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.data._dataset import made_by
from tailrace.v1.data._structure import each
from tailrace.v1.data.experimental import Transformation

__getattr__ = lazy_attributes(
    __name__,
    {
        "data": "Dataset FixedLengthRecordDataset Iterator TextLineDataset TFRecordDataset",
        "data.experimental": """
            AUTOTUNE Counter CsvDataset Optional RandomDataset TFRecordWriter
            bucket_by_sequence_length choose_from_datasets copy_to_device enumerate_dataset
            get_next_as_optional get_single_element group_by_window ignore_errors map_and_batch
            parallel_interleave parse_example_dataset prefetch_to_device sample_from_datasets scan
            shuffle_and_repeat sloppy_interleave=parallel_interleave unbatch unique""",
    },
)


def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, True)


def padded_batch_and_drop_remainder(
    batch_size: Any, padded_shapes: Any, padding_values: Any = None
) -> Transformation:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


def sliding_window_batch(
    window_size: Any, stride: Any = None, window_shift: Any = None, window_stride: Any = 1
) -> Transformation:
    """`stride` is the older name of `window_shift`."""
    steps = window_size, stride or window_shift or 1, window_stride
    return lambda dataset: made_by(
        "SlidingWindowDataset",
        each(lambda part: part._batched(None), dataset.element_spec),
        dataset,
        *steps,
    )
