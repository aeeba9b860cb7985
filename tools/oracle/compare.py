"""When two results, or two inferred shapes, agree."""

import numpy as np

from tools.oracle import dtypes
from tools.oracle.dtypes import Array
from tools.oracle.signature import Shape

# The relative and absolute bounds of tests/ops/compare.cc.
_SINGLE, _DOUBLE = (1e-5, 2.0**-126), (1e-12, 2.0**-1022)
_PRECISIONS = {
    "float64": _DOUBLE,
    "complex128": _DOUBLE,
    "float32": _SINGLE,
    "complex64": _SINGLE,
    "float16": (2e-3, 1e-7),
    "bfloat16": (1.6e-2, 2.0**-126),
}


def scaled_tolerance(tolerance: float, involved: list[str]) -> float:
    """A tolerance that was stated for float32, for the least precise of the dtypes involved."""
    coarsest = max((_PRECISIONS[name][0] for name in involved if name in _PRECISIONS), default=0)
    if not tolerance or not coarsest:
        return 0
    if coarsest == _DOUBLE[0]:
        return tolerance * 1e-5
    return tolerance if coarsest == _SINGLE[0] else max(tolerance, 5 * coarsest)


def same_type(a: Array, b: Array) -> bool:
    return a.shape == b.shape and dtypes.name_of(a.dtype) == dtypes.name_of(b.dtype)


def same_values(actual: Array, expected: Array, tolerance: float) -> bool:
    dtype = dtypes.name_of(expected.dtype)
    if dtype != "string" and actual.tobytes() == expected.tobytes():
        return True
    if not dtypes.is_inexact(dtype):
        return bool(np.array_equal(actual, expected))
    a, e = (dtypes.cast(x, "complex128").reshape(-1, 1).view(float) for x in (actual, expected))
    size = np.hypot.reduce(np.where(np.isfinite(e), e, 0), axis=1, keepdims=True)
    relative, absolute = _PRECISIONS.get(dtype, (0, 0))
    bound = np.maximum(relative * size + absolute, tolerance * (1 + size))
    return bool(np.all((a == e) | (np.isnan(a) & np.isnan(e)) | (abs(a - e) <= bound)))


def admits(vague: Shape, precise: Shape) -> bool:
    """Whether `precise` says all that `vague` does."""
    if vague is None or precise is None:
        return vague is None
    return len(vague) == len(precise) and all(
        v in (-1, p) for v, p in zip(vague, precise, strict=True)
    )
