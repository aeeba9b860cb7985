"""Linear algebra, on the last two axes of a tensor."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "": (
            "band_part=matrix_band_part cross einsum eye global_norm matmul matrix_transpose norm "
            "tensor_diag=diag tensor_diag_part=diag_part tensordot trace transpose=matrix_transpose"
        ),
        "math": "l2_normalize",
    },
)

cholesky = wrap("Cholesky")
det = wrap("MatrixDeterminant")
slogdet = wrap("LogMatrixDeterminant")
inv = wrap("MatrixInverse")
logm = wrap("MatrixLogarithm")
sqrtm = wrap("MatrixSquareRoot")
lu = wrap("Lu")
qr = wrap("Qr")
solve = wrap("MatrixSolve")
triangular_solve = wrap("MatrixTriangularSolve")


def adjoint(matrix: Any, name: str | None = None) -> tf.Tensor:
    return tf.matrix_transpose(matrix, name or "adjoint", conjugate=True)


def diag(
    diagonal: Any,
    name: str = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: Any = 0,
    align: str = "RIGHT_LEFT",
) -> tf.Tensor:
    diagonal = tf.convert_to_tensor(diagonal)
    padding = tf.cast(padding_value, diagonal.dtype)
    return op("MatrixDiagV3", diagonal, k, num_rows, num_cols, padding, align=align, name=name)


def diag_part(
    input: Any,
    name: str = "diag_part",
    k: Any = 0,
    padding_value: Any = 0,
    align: str = "RIGHT_LEFT",
) -> tf.Tensor:
    input = tf.convert_to_tensor(input)
    padding = tf.cast(padding_value, input.dtype)
    return op("MatrixDiagPartV3", input, k, padding, align=align, name=name)


def set_diag(
    input: Any, diagonal: Any, name: str = "set_diag", k: Any = 0, align: str = "RIGHT_LEFT"
) -> tf.Tensor:
    return op("MatrixSetDiagV3", input, diagonal, k, align=align, name=name)


def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(name, "MatVec", [a, b]):
        column = tf.expand_dims(b, -1)
        return tf.squeeze(tf.matmul(a, column, transpose_a=transpose_a, adjoint_a=adjoint_a), [-1])


def normalize(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Also gives the norm."""
    with tf.name_scope(name, "normalize", [tensor]):
        tensor = tf.convert_to_tensor(tensor)
        norm = tf.cast(tf.norm(tensor, ord, axis, keepdims=True), tensor.dtype)
        return tensor / norm, norm


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "cholesky_solve", [chol, rhs]):
        return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True)


def logdet(matrix: Any, name: str | None = None) -> tf.Tensor:
    """Of a positive definite matrix."""
    with tf.name_scope(name, "logdet", [matrix]):
        return 2 * tf.reduce_sum(tf.log(tf.real(diag_part(cholesky(matrix)))), -1)


def lstsq(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> tf.Tensor:
    return op("MatrixSolveLs", matrix, rhs, l2_regularizer, fast=fast, name=name)


def eigh(tensor: Any, name: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    values, vectors = op("SelfAdjointEigV2", tensor, name=name)
    return values, vectors


def eigvalsh(tensor: Any, name: str | None = None) -> tf.Tensor:
    return op("SelfAdjointEigV2", tensor, compute_v=False, name=name).e


def svd(
    tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Any:
    s, u, v = op("Svd", tensor, compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    return (tf.real(s), u, v) if compute_uv else tf.real(s)


def _noise_floor(a: tf.Tensor, singular_values: tf.Tensor) -> tf.Tensor:
    """As a fraction of the largest singular value."""
    longer_side = tf.cast(tf.reduce_max(tf.shape(a)[-2:]), singular_values.dtype)
    return longer_side * np.finfo(singular_values.dtype.as_numpy_dtype).eps


def matrix_rank(
    a: Any, tol: Any = None, validate_args: bool = False, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "matrix_rank", [a]):
        a = tf.convert_to_tensor(a, dtype_hint=tf.float32)
        s = svd(a, compute_uv=False)
        tol = _noise_floor(a, s) * s[..., :1] if tol is None else tol
        return tf.reduce_sum(tf.to_int32(s > tol), -1)


def pinv(
    a: Any, rcond: Any = None, validate_args: bool = False, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "pinv", [a]):
        a = tf.convert_to_tensor(a)
        s, u, v = svd(a)
        rcond = 10 * _noise_floor(a, s) if rcond is None else tf.convert_to_tensor(rcond, s.dtype)
        kept = tf.where_v2(s > rcond[..., None] * s[..., :1], s, tf.constant(math.inf, s.dtype))
        return tf.matmul(v * tf.cast(1 / kept, v.dtype)[..., None, :], u, adjoint_b=True)


def expm(input: Any, name: str | None = None) -> tf.Tensor:
    """By scaling, a Padé approximant and squaring (Higham, 2005), which has a gradient."""
    degree, largest_norm = 7, 0.95
    with tf.name_scope(name, "matrix_exponential", [input]):
        a = tf.convert_to_tensor(input)
        norm = tf.reduce_max(tf.reduce_sum(tf.abs(tf.stop_gradient(a)), -2, True), -1, True)
        halvings = tf.maximum(tf.ceil(tf.log(norm / largest_norm) / math.log(2)), 0)
        halvings = tf.where(tf.is_finite(halvings), halvings, tf.zeros_like(halvings))
        a /= tf.cast(2**halvings, a.dtype)
        power = above = below = diag(tf.ones(tf.shape(a)[:-1], a.dtype))
        for i in range(1, degree + 1):
            power = power @ a
            term = power * (math.comb(degree, i) / math.perm(2 * degree, i))
            above, below = above + term, below + term * (-1) ** i
        return tf.while_loop(
            lambda done, _: done < tf.reduce_max(halvings),
            lambda done, x: (
                done + 1,
                tf.reshape(tf.where_v2(done < halvings, x @ x, x), tf.shape(x)),
            ),
            [tf.zeros([], halvings.dtype), solve(below, above)],
        )[1]


def _compact(diagonals: Any, layout: str) -> Any:
    """[..., 3, n]: the diagonal above, the main one, and the one below."""
    if layout == "matrix":
        return diag_part(diagonals, k=(-1, 1), align="LEFT_RIGHT")
    if layout not in ("compact", "sequence"):
        raise ValueError(f"Unrecognized diagonals_format: {layout}")
    if layout == "compact":
        return tf.convert_to_tensor(diagonals)
    above, main, below = map(tf.convert_to_tensor, diagonals)
    size, zero = tf.shape(main)[-1], tf.zeros_like(main[..., :1])
    above, below = tf.concat([above, zero], -1), tf.concat([zero, below], -1)
    return tf.stack([above[..., :size], main, below[..., -size:]], -2)


def tridiagonal_matmul(
    diagonals: Any, rhs: Any, diagonals_format: str = "compact", name: str | None = None
) -> tf.Tensor:
    rows = tf.split(_compact(diagonals, diagonals_format), 3, -2)
    return op("TridiagonalMatMul", *rows, rhs, name=name)


def tridiagonal_solve(
    diagonals: Any,
    rhs: Any,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
) -> tf.Tensor:
    diagonals, rhs = _compact(diagonals, diagonals_format), tf.convert_to_tensor(rhs)
    rhs = tf.conj(rhs) if conjugate_rhs else rhs
    is_vector = rhs.shape.rank is not None and rhs.shape.rank + 1 == diagonals.shape.rank
    columns = rhs[..., None] if is_vector else tf.matrix_transpose(rhs) if transpose_rhs else rhs
    solved = op(
        "TridiagonalSolve", diagonals, columns, partial_pivoting=partial_pivoting, name=name
    )
    return solved[..., 0] if is_vector else solved
