"""Between text and bytes. `tf.compat.v1` is tailrace.v1 itself."""

from __future__ import annotations

import os
from typing import Any

import tailrace.v1 as v1
from tailrace.v1._core.namespace import lazy_attributes

__all__ = ["v1"]
__getattr__ = lazy_attributes(__name__, {"": "dimension_at_index dimension_value"})

bytes_or_text_types = (bytes, str)


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    if not isinstance(bytes_or_text, (bytes, bytearray, str)):
        raise TypeError(f"Expected bytes or text, but got {bytes_or_text!r}")
    return (
        bytes_or_text.encode(encoding) if isinstance(bytes_or_text, str) else bytes(bytes_or_text)
    )


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    return (
        bytes_or_text
        if isinstance(bytes_or_text, str)
        else as_bytes(bytes_or_text).decode(encoding)
    )


as_str = as_text


def as_str_any(value: Any) -> str:
    return as_text(value) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path
