"""The types of a tensor's elements."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

__all__ = [
    "DType", "as_dtype", "bfloat16", "bool", "complex128", "complex64", "double", "float16",
    "float32", "float64", "half", "int16", "int32", "int64", "int8", "qint16", "qint32", "qint8",
    "quint16", "quint8", "resource", "string", "uint16", "uint32", "uint64", "uint8", "variant",
]  # fmt: skip

# As in files, a reference's number is that of its value plus this.
_REFERENCE_OFFSET = 100

BY_NUMBER: dict[int, DType] = {}
_BY_NAME: dict[str, DType] = {}


class DType:
    """There is one object for each type."""

    name: str
    as_datatype_enum: int
    base_dtype: DType
    _numpy: Any
    _kind: str

    def __new__(cls, type_enum: int) -> DType:
        return as_dtype(type_enum)

    @property
    def as_numpy_dtype(self) -> Any:
        if self._numpy is None:
            raise TypeError(f"{self!r} has no NumPy dtype")
        return self._numpy

    @property
    def real_dtype(self) -> DType:
        return {complex64: float32, complex128: float64}.get(self.base_dtype, self)

    @property
    def is_floating(self) -> builtins.bool:
        return self._kind == "f"

    @property
    def is_integer(self) -> builtins.bool:
        return self._kind in "iu"

    @property
    def is_unsigned(self) -> builtins.bool:
        return self._kind == "u"

    @property
    def is_complex(self) -> builtins.bool:
        return self._kind == "c"

    @property
    def is_bool(self) -> builtins.bool:
        return self._kind == "b"

    @property
    def is_quantized(self) -> builtins.bool:
        return self._kind == "q"

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        return self._numpy is not None

    @property
    def _is_ref_dtype(self) -> builtins.bool:
        return self.base_dtype is not self

    @property
    def size(self) -> int:
        return 2 if self.base_dtype is bfloat16 else np.dtype(self._numpy or np.int8).itemsize

    def _range(self) -> Any:
        if self._kind not in "fiuq":
            raise TypeError(f"{self!r} has no least or greatest value")
        return (np.finfo if self.is_floating else np.iinfo)(self._numpy)

    @property
    def min(self) -> Any:
        return -self.max if self.is_floating else self._range().min

    @property
    def max(self) -> Any:
        return float.fromhex("0x1.FEp127") if self.base_dtype is bfloat16 else self._range().max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The range of an image's intensities."""
        return 0, 1 if self._kind in "fb" else self.max

    def is_compatible_with(self, other: Any) -> builtins.bool:
        other = as_dtype(other)
        return other is self or other.base_dtype is self

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return other is not None and as_dtype(other) is self
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __int__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


def _define(name: str, number: int, numpy_type: Any, kind: str) -> DType:
    for suffix, offset in (("", 0), ("_ref", _REFERENCE_OFFSET)):
        dtype = _BY_NAME[name + suffix] = BY_NUMBER[number + offset] = object.__new__(DType)
        dtype.name = name + suffix
        dtype.as_datatype_enum = number + offset
        dtype.base_dtype = BY_NUMBER[number]
        dtype._numpy = numpy_type
        dtype._kind = kind
    return BY_NUMBER[number]


_define("invalid", 0, None, "-")  # What an op that Tailrace has never heard of gives.
float32 = _define("float32", 1, np.float32, "f")
float64 = double = _define("float64", 2, np.float64, "f")
int32 = _define("int32", 3, np.int32, "i")
uint8 = _define("uint8", 4, np.uint8, "u")
int16 = _define("int16", 5, np.int16, "i")
int8 = _define("int8", 6, np.int8, "i")
string = _define("string", 7, np.object_, "s")
complex64 = _define("complex64", 8, np.complex64, "c")
int64 = _define("int64", 9, np.int64, "i")
bool = _define("bool", 10, np.bool_, "b")
qint8 = _define("qint8", 11, np.int8, "q")
quint8 = _define("quint8", 12, np.uint8, "q")
qint32 = _define("qint32", 13, np.int32, "q")
bfloat16 = _define("bfloat16", 14, np.float32, "f")
qint16 = _define("qint16", 15, np.int16, "q")
quint16 = _define("quint16", 16, np.uint16, "q")
uint16 = _define("uint16", 17, np.uint16, "u")
complex128 = _define("complex128", 18, np.complex128, "c")
float16 = half = _define("float16", 19, np.float16, "f")
resource = _define("resource", 20, None, "-")
variant = _define("variant", 21, None, "-")
uint32 = _define("uint32", 22, np.uint32, "u")
uint64 = _define("uint64", 23, np.uint64, "u")
for _number, _name in enumerate(("e5m2", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2fnuz"), 24):
    _define(f"float8_{_name}", _number, np.float32, "f")
_define("int4", 29, np.int8, "i")
_define("uint4", 30, np.uint8, "u")
_BY_NAME.update(float=float32, double=float64, half=float16)


def as_dtype(type_value: Any) -> DType:
    """From a DType, its name or number, or a NumPy or Python type."""
    if isinstance(type_value, DType):
        return type_value
    if isinstance(type_value, str):
        found = _BY_NAME.get(type_value)
    elif isinstance(type_value, int):
        found = BY_NUMBER.get(type_value)
    elif type_value is float:
        found = float32
    elif isinstance(type_value, (type, np.dtype)):
        numpy_type = np.dtype(type_value)
        found = string if numpy_type.kind in "OSU" else _BY_NAME.get(numpy_type.name)
    else:
        found = None
    if found is None:
        raise TypeError(f"Cannot convert {type_value!r} to a TensorFlow DType")
    return found
