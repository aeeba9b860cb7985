"""TFRecord files, read and written outside any graph."""

from __future__ import annotations

import os
import weakref
import zlib
from collections.abc import Iterator
from typing import Any

from tailrace import _native, errors
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.io.gfile import GFile, StrPath

__getattr__ = lazy_attributes(__name__)

_WINDOW_BITS = {"ZLIB": zlib.MAX_WBITS, "GZIP": zlib.MAX_WBITS + 16}


class TFRecordCompressionType:
    NONE = 0
    ZLIB = 1
    GZIP = 2


class TFRecordOptions:
    """Of zlib's settings, only the level has an effect."""

    def __init__(
        self, compression_type: Any = None, compression_level: int | None = None, **tuning: Any
    ) -> None:
        self.get_compression_type_string(compression_type)
        self.compression_type = compression_type
        self.compression_level = compression_level

    @staticmethod
    def get_compression_type_string(options: Any) -> str:
        kind: Any = getattr(options, "compression_type", options) or ""
        name = {TFRecordCompressionType.ZLIB: "ZLIB", TFRecordCompressionType.GZIP: "GZIP"}.get(
            kind, kind
        )
        if name and name not in _WINDOW_BITS:
            raise ValueError(f"The compression type must be '', 'ZLIB' or 'GZIP', not {kind!r}")
        return name


def _finish(file: GFile, compressor: Any) -> None:
    with file:
        file.write(compressor.flush() if compressor else b"")


class TFRecordWriter:
    """One that is not closed is closed when it is dropped, or when the program ends."""

    def __init__(self, path: StrPath, options: Any = None) -> None:
        kind = TFRecordOptions.get_compression_type_string(options)
        level = getattr(options, "compression_level", None)
        level = zlib.Z_DEFAULT_COMPRESSION if level is None else level
        self._compressor = zlib.compressobj(level, wbits=_WINDOW_BITS[kind]) if kind else None
        self._file = GFile(path, "wb")
        self._finish = weakref.finalize(self, _finish, self._file, self._compressor)

    def _check_open(self) -> None:
        if not self._finish.alive:
            raise errors.FailedPreconditionError(None, None, "The writer is closed")

    def write(self, record: bytes | str) -> None:
        self._check_open()
        framed = _native.framed_record(record.encode() if isinstance(record, str) else record)
        self._file.write(self._compressor.compress(framed) if self._compressor else framed)

    def flush(self) -> None:
        self._check_open()
        if self._compressor:
            self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
        self._file.flush()

    def close(self) -> None:
        self._finish()

    def __enter__(self) -> TFRecordWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def tf_record_iterator(path: StrPath, options: Any = None) -> Iterator[bytes]:
    compression = TFRecordOptions.get_compression_type_string(options)
    return iter(_native.RecordReader(os.fsencode(path), compression).next, None)
