"""Sums and their kin over axes and segments, and products of matrices and tensors."""

from __future__ import annotations

import string
from collections.abc import Callable
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.conversion import convert_to_tensor, get_static_value
from tailrace.v1._core.dtypes import int32, int64
from tailrace.v1._core.namespace import either
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.tensor import Tensor

__all__ = [
    "arg_max", "arg_min", "argmax", "argmin", "bincount", "confusion_matrix", "count_nonzero",
    "cross", "cumprod", "cumsum", "einsum", "histogram_fixed_width", "matmul", "norm", "reduce_all",
    "reduce_any", "reduce_logsumexp", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod",
    "reduce_sum", "segment_max", "segment_mean", "segment_min", "segment_prod", "segment_sum",
    "tensordot", "trace", "unsorted_segment_max", "unsorted_segment_mean", "unsorted_segment_min",
    "unsorted_segment_prod", "unsorted_segment_sqrt_n", "unsorted_segment_sum",
]  # fmt: skip


def _reduce(op_type: str, x: Any, axis: Any, keepdims: bool, name: str | None) -> Tensor:
    if axis is not None:
        return op(op_type, x, axis, keep_dims=keepdims, name=name)
    with name_scope(name, op_type, [x]) as scope:
        x = convert_to_tensor(x, name="input")
        axes = (
            tf.range(tf.rank(x))
            if x.shape.rank is None
            else np.arange(x.shape.rank, dtype=np.int32)
        )
        result = op(op_type, x, axes, keep_dims=keepdims, name=scope)
    result.set_shape(None if keepdims else [])
    return result


def reduction(
    compute: str | Callable[[Tensor, Any, bool], Tensor], default_name: str = ""
) -> Callable[..., Tensor]:
    """A function like reduce_sum, from an op or from `compute(x, axis, keepdims)`."""

    def function(
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = either(axis, reduction_indices, "axis")
        keeps = bool(either(keepdims, keep_dims, "keepdims"))
        if isinstance(compute, str):
            return _reduce(compute, input_tensor, axis, keeps, name)
        with name_scope(name, default_name, [input_tensor]) as scope:
            return tf.identity(compute(convert_to_tensor(input_tensor), axis, keeps), scope)

    return function


def _logsumexp(x: Tensor, axis: Any, keepdims: bool) -> Tensor:
    largest = reduce_max(x, axis, True)
    shift = tf.stop_gradient(tf.where(tf.is_finite(largest), largest, tf.zeros_like(largest)))
    logs = tf.log(reduce_sum(tf.exp(x - shift), axis, keepdims))
    return logs + (shift if keepdims else reduce_sum(shift, axis))


reduce_sum = reduction("Sum")
reduce_mean = reduction("Mean")
reduce_prod = reduction("Prod")
reduce_max = reduction("Max")
reduce_min = reduction("Min")
reduce_all = reduction("All")
reduce_any = reduction("Any")
reduce_logsumexp = reduction(_logsumexp, "ReduceLogSumExp")


def count_nonzero(
    input_tensor: Any = None,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = int64,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
    input: Any = None,
) -> Tensor:
    x = either(input_tensor, input, "input_tensor")
    with name_scope(name, "count_nonzero", [x]):
        x = convert_to_tensor(x)
        flags = tf.cast(tf.not_equal(x, tf.zeros([], x.dtype)), int64)
        return tf.cast(reduce_sum(flags, axis, keepdims, None, reduction_indices, keep_dims), dtype)


def _extreme_place(op_type: str) -> Callable[..., Tensor]:
    def function(
        input: Any,
        axis: Any = None,
        name: str | None = None,
        dimension: Any = None,
        output_type: Any = int64,
    ) -> Tensor:
        axis = either(axis, dimension, "axis")
        return op(op_type, input, 0 if axis is None else axis, output_type=output_type, name=name)

    return function


argmax = _extreme_place("ArgMax")
argmin = _extreme_place("ArgMin")
arg_max = wrap("ArgMax")
arg_min = wrap("ArgMin")


def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    return op("Cumsum", x, axis, exclusive=exclusive, reverse=reverse, name=name)


def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    return op("Cumprod", x, axis, exclusive=exclusive, reverse=reverse, name=name)


segment_sum = wrap("SegmentSum")
segment_mean = wrap("SegmentMean")
segment_prod = wrap("SegmentProd")
segment_max = wrap("SegmentMax")
segment_min = wrap("SegmentMin")
unsorted_segment_sum = wrap("UnsortedSegmentSum")
unsorted_segment_prod = wrap("UnsortedSegmentProd")
unsorted_segment_max = wrap("UnsortedSegmentMax")
unsorted_segment_min = wrap("UnsortedSegmentMin")


def _sums_and_counts(data: Any, segment_ids: Any, num_segments: Any) -> list[Tensor]:
    sums, counts = (
        unsorted_segment_sum(each, segment_ids, num_segments) for each in (data, tf.ones_like(data))
    )
    return [sums, tf.maximum(counts, 1)]


def unsorted_segment_mean(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    with name_scope(name, "UnsortedSegmentMean", [data]):
        sums, counts = _sums_and_counts(data, segment_ids, num_segments)
        return sums / counts


def unsorted_segment_sqrt_n(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    with name_scope(name, "UnsortedSegmentSqrtN", [data]):
        sums, counts = _sums_and_counts(data, segment_ids, num_segments)
        return sums / tf.sqrt(counts)


def bincount(
    arr: Any, weights: Any = None, minlength: Any = None, maxlength: Any = None, dtype: Any = int32
) -> Tensor:
    with name_scope("bincount", values=[arr, weights]):
        arr = tf.cast(arr, int32)
        size = tf.maximum(reduce_max(arr), -1) + 1
        size = size if minlength is None else tf.maximum(size, minlength)
        size = size if maxlength is None else tf.minimum(size, maxlength)
        return op("Bincount", arr, size, tf.zeros([0], dtype) if weights is None else weights)


def histogram_fixed_width(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = int32, name: str | None = None
) -> Tensor:
    return op("HistogramFixedWidth", values, value_range, nbins, dtype=dtype, name=name)


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    with name_scope(name, "confusion_matrix", [labels, predictions]):
        pairs = tf.stack(
            [tf.reshape(tf.cast(each, int64), [-1]) for each in (labels, predictions)], 1
        )
        count = reduce_max(pairs) + 1 if num_classes is None else tf.cast(num_classes, int64)
        amounts = (
            tf.ones_like(pairs[:, 0], dtype)
            if weights is None
            else tf.reshape(tf.cast(weights, dtype), [-1])
        )
        return tf.scatter_nd(pairs, amounts, [count, count])


def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("A matrix can be transposed or adjoint, but not both")
    with name_scope(name, "MatMul", [a, b]) as scope:
        first = tf._core.conversion.first_tensor_in([a, b])
        a = convert_to_tensor(a, None if first is None or tf.is_tensor(a) else first.dtype, "a")
        b = convert_to_tensor(b, None if tf.is_tensor(b) else a.dtype, "b")
        is_plain = a.shape.rank == b.shape.rank == 2
        # One op transposes and the other takes adjoints, so each may need a conjugate.
        a = tf.conj(a) if (adjoint_a if is_plain else transpose_a) else a
        b = tf.conj(b) if (adjoint_b if is_plain else transpose_b) else b
        flips_a, flips_b = transpose_a or adjoint_a, transpose_b or adjoint_b
        if is_plain:
            return op("MatMul", a, b, transpose_a=flips_a, transpose_b=flips_b, name=scope)
        return op("BatchMatMulV2", a, b, adj_x=flips_a, adj_y=flips_b, name=scope)


def einsum(equation: str, *inputs: Any, name: str | None = None, optimize: Any = None) -> Tensor:
    """More than two inputs are contracted from left to right."""
    given, arrow, result = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(inputs):
        raise ValueError(f"'{equation}' takes {len(terms)} inputs, but is given {len(inputs)}")
    if not arrow:
        letters = sorted(each for each in given if each.isalpha() and given.count(each) == 1)
        result = "..." * ("..." in given) + "".join(letters)
    with name_scope(name, "einsum", inputs):
        tensors = list(inputs)
        while len(terms) > 2:
            pair, later = "".join(terms[:2]), "".join(terms[2:]) + result
            kept = "..." * ("..." in pair) + "".join(
                sorted({c for c in pair if c.isalpha() and c in later})
            )
            tensors[:2] = [op("Einsum", tensors[:2], equation=f"{terms[0]},{terms[1]}->{kept}")]
            terms[:2] = [kept]
        return op("Einsum", tensors, equation=f"{','.join(terms)}->{result}")


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """The ranks of `a` and `b`, and the axes, must be known."""
    with name_scope(name, "Tensordot", [a, b]):
        a = convert_to_tensor(a)
        b = convert_to_tensor(b, dtype_hint=a.dtype)
        axes = get_static_value(axes)
        is_count = isinstance(axes, (int, np.integer))
        pairs = (range(-axes, 0), range(axes)) if is_count else map(np.ravel, axes)
        left = string.ascii_lowercase[: len(a.shape)]
        right = list(string.ascii_uppercase[: len(b.shape)])
        for i, j in zip(*pairs, strict=True):
            right[j] = left[i]
        kept = [each for each in [*left, *right] if (each in left) != (each in right)]
        return einsum(f"{left},{''.join(right)}->{''.join(kept)}", a, b)


def trace(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Trace", [x]) as scope:
        return reduce_sum(tf.matrix_diag_part(x), -1, name=scope)


def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """A pair of axes asks for the norm of matrices."""
    keeps = bool(either(keepdims, keep_dims, "keepdims"))
    is_matrix = isinstance(axis, (list, tuple)) and len(axis) == 2
    with name_scope(name, "norm", [tensor]):
        sizes = tf.abs(tensor)
        if ord in ("euclidean", "fro") or (ord == 2 and not is_matrix):
            result = tf.sqrt(reduce_sum(sizes * sizes, axis, keeps))
        elif is_matrix and ord == 2:
            rest = [i for i in range(len(sizes.shape)) if i not in np.mod(axis, len(sizes.shape))]
            matrices = tf.transpose(tensor, rest + np.mod(axis, len(sizes.shape)).tolist())
            result = reduce_max(tf.abs(op("Svd", matrices, compute_uv=False).s), -1)
            result = tf.reshape(result, tf.shape(reduce_sum(sizes, axis, keeps)))
        elif is_matrix and ord in (1, np.inf):
            result = reduce_max(reduce_sum(sizes, axis[0 if ord == 1 else 1], True), axis, keeps)
        elif is_matrix or isinstance(ord, str) or ord <= 0:
            raise ValueError(
                f"There is no {'matrix' if is_matrix else 'vector'} norm of order {ord!r}"
            )
        elif ord == np.inf:
            result = reduce_max(sizes, axis, keeps)
        else:
            result = (
                reduce_sum(sizes, axis, keeps)
                if ord == 1
                else reduce_sum(sizes**ord, axis, keeps) ** (1 / ord)
            )
        return result


cross = wrap("Cross")
