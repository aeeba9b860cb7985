"""Datasets of the records of files. The files are a name, a list of names or a dataset of them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._ops.parsing import csv_defaults
from tailrace.v1.data._dataset import Dataset
from tailrace.v1.data._structure import TensorSpec, attrs_of

_BUFFER_SIZE = 256 << 10  # The ops take one, and ignore it.


class _FileDataset(Dataset):
    def __init__(
        self,
        filenames: Any,
        read: Callable[[Any], tf.Tensor],
        at_once: int | None,
        spec: Any = None,
    ) -> None:
        spec = spec or TensorSpec([], tf.string)
        if not isinstance(filenames, Dataset):
            paths = tf.nest.map_structure(
                lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path, filenames
            )
            filenames = tf.reshape(tf.convert_to_tensor(paths, tf.string), [-1])
            if at_once is None:
                super().__init__(read(filenames), spec)
                return
            filenames = Dataset.from_tensor_slices(filenames)
        records = filenames.interleave(lambda name: Dataset(read(name), spec), at_once or 1)
        super().__init__(records._variant_tensor, spec)


class TextLineDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        settings = "" if compression_type is None else compression_type, _BUFFER_SIZE
        super().__init__(
            filenames,
            lambda names: op("TextLineDataset", names, *settings, name=name),
            num_parallel_reads,
        )


class TFRecordDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        settings = "" if compression_type is None else compression_type, _BUFFER_SIZE
        super().__init__(
            filenames,
            lambda names: op("TFRecordDataset", names, *settings, name=name),
            num_parallel_reads,
        )


class FixedLengthRecordDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        sizes = [0 if size is None else size for size in (header_bytes, record_bytes, footer_bytes)]
        settings = *sizes, _BUFFER_SIZE, "" if compression_type is None else compression_type
        super().__init__(
            filenames,
            lambda names: op("FixedLengthRecordDatasetV2", names, *settings, name=name),
            num_parallel_reads,
        )


class CsvDataset(_FileDataset):
    """A column's default is a value, or a dtype if the column must not be empty."""

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: Any = None,
        buffer_size: Any = None,
        header: Any = False,
        field_delim: Any = ",",
        use_quote_delim: Any = True,
        na_value: Any = "",
        select_cols: Sequence[int] | None = None,
        exclude_cols: Sequence[int] | None = None,
    ) -> None:
        defaults = csv_defaults(record_defaults)
        spec = tuple(TensorSpec([], default.dtype) for default in defaults)
        compression = "" if compression_type is None else compression_type
        dialect = header, field_delim, use_quote_delim, na_value
        settings = (
            compression,
            _BUFFER_SIZE,
            *dialect,
            select_cols or [],
            defaults,
            exclude_cols or [],
        )
        super().__init__(
            filenames,
            lambda names: op("CSVDatasetV2", names, *settings, **attrs_of(spec)),
            None,
            spec,
        )
