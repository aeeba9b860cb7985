"""TensorFlow's dtypes as NumPy's. A string tensor is an object array of bytes."""

from typing import Any

import ml_dtypes
import numpy as np

_IN_ORDER = """float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8
    qint32 bfloat16 qint16 quint16 uint16 complex128 float16 resource variant uint32 uint64
    float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4"""
NAMES = dict(enumerate(_IN_ORDER.split(), start=1))
CODES = {name: code for code, name in NAMES.items()}
HANDLES = ("resource", "variant")
REAL_FLOATS = ("float32", "float64", "float16", "bfloat16")
DIFFERENTIABLE = (*REAL_FLOATS, "complex64", "complex128")
# What is drawn where neither a signature nor a kernel limits the choice.
COMMON = tuple(name for name in list(CODES)[:23] if name not in HANDLES)

Array = np.ndarray[Any, np.dtype[Any]]


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "string":
        return np.dtype(object)
    if name.startswith("q"):
        return np.dtype(name[1:], metadata={"quantized": name})
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name, name))
    return dtype


def name_of(dtype: np.dtype[Any]) -> str:
    if dtype.kind in "OSU":
        return "string"
    return str(dtype.metadata["quantized"]) if dtype.metadata else dtype.name


def is_inexact(name: str) -> bool:
    return "float" in name or "complex" in name


def to_bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else bytes(text)


def cast(value: object, name: str) -> Array:
    """A new array of the dtype called `name`. Integers wrap."""
    if name == "string":
        texts = np.array(value, object)
        return np.array([to_bytes(text) for text in texts.flat], object).reshape(texts.shape)
    array = np.asarray(value)
    if array.dtype.kind == "V":  # The dtypes of ml_dtypes do not all convert to each other.
        array = array.astype(np.float64)
    dtype = numpy_dtype(name)
    return array.astype(dtype).view(dtype)
