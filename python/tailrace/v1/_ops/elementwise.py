"""Arithmetic, comparisons and casts, element by element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core import dtypes
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.composite import IndexedSlices, SparseTensor
from tailrace.v1._core.conversion import convert_to_tensor, first_tensor_in
from tailrace.v1._core.operators import Operand
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.tensor import Tensor

__all__ = [
    "abs", "accumulate_n", "acos", "acosh", "add", "add_n", "angle", "asin", "asinh", "atan",
    "atan2", "atanh", "betainc", "cast", "ceil", "complex", "conj", "cos", "cosh", "digamma", "div",
    "div_no_nan", "divide", "equal", "erf", "erfc", "exp", "expm1", "floor", "floor_div",
    "floordiv", "floormod", "greater", "greater_equal", "igamma", "igammac", "imag", "is_finite",
    "is_inf", "is_nan", "lbeta", "less", "less_equal", "lgamma", "log", "log1p", "log_sigmoid",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod",
    "multiply", "negative", "not_equal", "polygamma", "pow", "real", "realdiv", "reciprocal",
    "rint", "round", "rsqrt", "saturate_cast", "scalar_mul", "sigmoid", "sign", "sin", "sinh",
    "sqrt", "square", "squared_difference", "subtract", "tan", "tanh", "to_bfloat16",
    "to_complex128", "to_complex64", "to_double", "to_float", "to_int32", "to_int64", "truediv",
    "truncatediv", "truncatemod", "zeta",
]  # fmt: skip


def _dtype_of(*values: Any) -> dtypes.DType:
    """The one that they will have as the inputs of one op."""
    first = first_tensor_in(values)
    return tf._core.literals.to_array(values[0])[1] if first is None else first.dtype.base_dtype


def _keeps_zeros(op_type: str, complex_op_type: str | None = None) -> Callable[..., Any]:
    """For a function that is 0 at 0, and so takes a SparseTensor too."""

    def function(x: Any, name: str | None = None) -> Any:
        if isinstance(x, SparseTensor):
            return x.with_values(function(x.values, name))
        if complex_op_type and (dtype := _dtype_of(x)).is_complex:
            return op(complex_op_type, x, Tout=dtype.real_dtype, name=name or op_type)
        return op(op_type, x, name=name)

    function.__name__ = function.__qualname__ = op_type
    return function


def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    dtype = dtypes.as_dtype(dtype).base_dtype
    if isinstance(x, SparseTensor):
        return x.with_values(cast(x.values, dtype, name))
    if isinstance(x, IndexedSlices):
        return IndexedSlices(cast(x.values, dtype, name), x.indices, x.dense_shape)
    if isinstance(x, Operand) and x.dtype.base_dtype is dtype:
        return convert_to_tensor(x)
    with name_scope(name, "Cast", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        return x if x.dtype is dtype else op("Cast", x, DstT=dtype, name=scope)


def _cast_to(dtype: dtypes.DType, default_name: str) -> Callable[..., Tensor]:
    return lambda x, name=default_name: cast(x, dtype, name)


def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "saturate_cast", [value]) as scope:
        value, dtype = convert_to_tensor(value), dtypes.as_dtype(dtype)
        own = value.dtype.as_numpy_dtype
        if value.dtype.min < dtype.min:
            value = maximum(value, own(dtype.min))
        if value.dtype.max > dtype.max:
            value = minimum(value, own(dtype.max))
        return tf.identity(cast(value, dtype), scope)


def add(x: Any, y: Any, name: str | None = None) -> Tensor:
    return op("Add" if _dtype_of(x, y) is dtypes.string else "AddV2", x, y, name=name or "Add")


def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Integers are divided as floats."""
    if not (dtype := _dtype_of(x, y)).is_integer:
        return op("RealDiv", x, y, name=name or "truediv")
    with name_scope(name, "truediv", [x, y]) as scope:
        wide = dtypes.float32 if dtype.size < 4 else dtypes.float64
        return op(
            "RealDiv", *(cast(convert_to_tensor(each, dtype), wide) for each in (x, y)), name=scope
        )


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Integers are rounded down."""
    return op("FloorDiv" if _dtype_of(x, y).is_integer else "RealDiv", x, y, name=name or "div")


def logical_xor(x: Any, y: Any, name: str | None = "LogicalXor") -> Tensor:
    return not_equal(convert_to_tensor(x, tf.bool), y, name=name)


def equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    return op("Equal", x, y, name=name)


def not_equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    return op("NotEqual", x, y, name=name)


def round(x: Any, name: str | None = None) -> Tensor:
    """Halves go to the even neighbour."""
    return convert_to_tensor(x) if _dtype_of(x).is_integer else op("Round", x, name=name)


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    if isinstance(x, IndexedSlices):
        return IndexedSlices(multiply(scalar, x.values, name), x.indices, x.dense_shape)
    return multiply(scalar, x, name)


def add_n(inputs: Any, name: str | None = None) -> Tensor:
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError("inputs must be a list of at least one tensor")
    if len(inputs) > 1:
        return op("AddN", inputs, name=name)
    return tf.identity(convert_to_tensor(inputs[0]), name) if name else convert_to_tensor(inputs[0])


def accumulate_n(
    inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Tensor:
    return add_n(inputs, name)


def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return negative(op("Softplus", negative(x)), scope)


def complex(real: Any, imag: Any, name: str | None = None) -> Tensor:
    is_wide = _dtype_of(real, imag) is dtypes.float64
    return op(
        "Complex", real, imag, Tout=dtypes.complex128 if is_wide else dtypes.complex64, name=name
    )


def real(input: Any, name: str | None = None) -> Tensor:
    dtype = _dtype_of(input)
    return (
        op("Real", input, Tout=dtype.real_dtype, name=name)
        if dtype.is_complex
        else convert_to_tensor(input)
    )


def imag(input: Any, name: str | None = None) -> Tensor:
    dtype = _dtype_of(input)
    return (
        op("Imag", input, Tout=dtype.real_dtype, name=name)
        if dtype.is_complex
        else tf.zeros_like(input)
    )


def angle(input: Any, name: str | None = None) -> Tensor:
    return atan2(imag(input), real(input), name or "Angle")


def conj(x: Any, name: str | None = None) -> Tensor:
    return op("Conj", x, name=name) if _dtype_of(x).is_complex else convert_to_tensor(x)


def lbeta(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "lbeta", [x]):
        return tf.reduce_sum(lgamma(x), -1) - lgamma(tf.reduce_sum(x, -1))


to_float = _cast_to(dtypes.float32, "ToFloat")
to_double = _cast_to(dtypes.float64, "ToDouble")
to_int32 = _cast_to(dtypes.int32, "ToInt32")
to_int64 = _cast_to(dtypes.int64, "ToInt64")
to_bfloat16 = _cast_to(dtypes.bfloat16, "ToBFloat16")
to_complex64 = _cast_to(dtypes.complex64, "ToComplex64")
to_complex128 = _cast_to(dtypes.complex128, "ToComplex128")
divide = truediv
abs = _keeps_zeros("Abs", "ComplexAbs")
negative = _keeps_zeros("Neg")
sign = _keeps_zeros("Sign")
square = _keeps_zeros("Square")
sqrt = _keeps_zeros("Sqrt")
tanh = _keeps_zeros("Tanh")
erf = _keeps_zeros("Erf")
subtract = wrap("Sub")
multiply = wrap("Mul")
realdiv = wrap("RealDiv")
floor_div = wrap("FloorDiv")
truncatediv = wrap("TruncateDiv")
truncatemod = wrap("TruncateMod")
div_no_nan = wrap("DivNoNan")
pow = wrap("Pow")
maximum = wrap("Maximum")
minimum = wrap("Minimum")
squared_difference = wrap("SquaredDifference")
less = wrap("Less")
less_equal = wrap("LessEqual")
greater = wrap("Greater")
greater_equal = wrap("GreaterEqual")
logical_and = wrap("LogicalAnd")
logical_or = wrap("LogicalOr")
logical_not = wrap("LogicalNot")
reciprocal = wrap("Reciprocal")
rsqrt = wrap("Rsqrt")
exp = wrap("Exp")
expm1 = wrap("Expm1")
log = wrap("Log")
log1p = wrap("Log1p")
sigmoid = wrap("Sigmoid")
floor = wrap("Floor")
ceil = wrap("Ceil")
rint = wrap("Rint")
sin = wrap("Sin")
cos = wrap("Cos")
tan = wrap("Tan")
asin = wrap("Asin")
acos = wrap("Acos")
atan = wrap("Atan")
atan2 = wrap("Atan2")
sinh = wrap("Sinh")
cosh = wrap("Cosh")
asinh = wrap("Asinh")
acosh = wrap("Acosh")
atanh = wrap("Atanh")
erfc = wrap("Erfc")
lgamma = wrap("Lgamma")
digamma = wrap("Digamma")
igamma = wrap("Igamma")
igammac = wrap("Igammac")
zeta = wrap("Zeta")
polygamma = wrap("Polygamma")
betainc = wrap("Betainc")
is_nan = wrap("IsNan")
is_inf = wrap("IsInf")
is_finite = wrap("IsFinite")
floordiv = wrap("FloorDiv", "floordiv")
floormod = mod = wrap("FloorMod")
