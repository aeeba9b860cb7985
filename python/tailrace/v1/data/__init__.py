"""Input pipelines. An element is computed when a run asks for it, on that run's thread."""

from __future__ import annotations

from typing import Any

from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.data._dataset import (
    AUTOTUNE,
    INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY,
    Dataset,
    Options,
)
from tailrace.v1.data._files import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from tailrace.v1.data._iterator import Iterator, make_initializable_iterator, make_one_shot_iterator
from tailrace.v1.data._structure import DatasetSpec, Described

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "FixedLengthRecordDataset",
    "Iterator",
    "Options",
    "TFRecordDataset",
    "TextLineDataset",
    "get_output_classes",
    "get_output_shapes",
    "get_output_types",
    "make_initializable_iterator",
    "make_one_shot_iterator",
]
__getattr__ = lazy_attributes(__name__)


def get_output_types(dataset_or_iterator: Described) -> Any:
    return dataset_or_iterator.output_types


def get_output_shapes(dataset_or_iterator: Described) -> Any:
    return dataset_or_iterator.output_shapes


def get_output_classes(dataset_or_iterator: Described) -> Any:
    return dataset_or_iterator.output_classes
