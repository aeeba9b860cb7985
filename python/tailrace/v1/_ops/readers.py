"""Readers, which take names of files from a queue and give the records of those files."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.python_io import TFRecordOptions


class ReaderBase:
    def __init__(self, reader_ref: tf.Tensor) -> None:
        if tf.executing_eagerly():
            raise RuntimeError("Readers work only in graphs. Under eager execution, use tf.data")
        self.reader_ref = reader_ref

    def read(self, queue: Any, name: str | None = None) -> Any:
        """A key that says where the next record is from, and the record."""
        return op("ReaderReadV2", self.reader_ref, getattr(queue, "queue_ref", queue), name=name)

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> Any:
        handle = getattr(queue, "queue_ref", queue)
        return op("ReaderReadUpToV2", self.reader_ref, handle, num_records, name=name)

    def num_records_produced(self, name: str | None = None) -> tf.Tensor:
        return op("ReaderNumRecordsProducedV2", self.reader_ref, name=name)

    def num_work_units_completed(self, name: str | None = None) -> tf.Tensor:
        return op("ReaderNumWorkUnitsCompletedV2", self.reader_ref, name=name)

    def reset(self, name: str | None = None) -> tf.Operation:
        return op("ReaderResetV2", self.reader_ref, name=name)


class WholeFileReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(op("WholeFileReaderV2", name=name))


class IdentityReader(ReaderBase):
    """Both key and record are the string from the queue."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(op("IdentityReaderV2", name=name))


class TextLineReader(ReaderBase):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(op("TextLineReaderV2", skip_header_lines=skip_header_lines, name=name))


class FixedLengthRecordReader(ReaderBase):
    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        super().__init__(
            op(
                "FixedLengthRecordReaderV2",
                record_bytes=record_bytes,
                header_bytes=header_bytes,
                footer_bytes=footer_bytes,
                hop_bytes=hop_bytes,
                encoding=encoding,
                name=name,
            )
        )


class TFRecordReader(ReaderBase):
    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        super().__init__(op("TFRecordReaderV2", compression_type=compression, name=name))
