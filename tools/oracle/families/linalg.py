"""Fourier transforms, solvers and decompositions."""

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array
from tools.oracle.families.math import skip_unconjugated_gradient


def with_old_names(names: str) -> str:
    return " ".join(f"{name} Batch{name}" for name in names.split())


def batch(g: Gen) -> list[int]:
    return g.shape((0, 2), high=2)


def generic(g: Gen, shape: list[int]) -> Array:
    """Without ties, on which the choice of a pivot or of a sign would hang."""
    x = g.tensor(shape, -1, 1)
    return np.asarray(x + g.ints(shape, 1, 63) / 1024)


def dominant(g: Gen, leading: list[int], n: int) -> Array:
    """Well conditioned, with eigenvalues that are far apart and have positive real parts."""
    diagonal = np.diag(n + 3.0 * np.array(g.permutation(n)))
    return np.asarray(generic(g, [*leading, n, n]) + diagonal)


@generates(with_old_names("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D"), tolerance=1e-4)
def complex_transform(g: Gen) -> None:
    rank = int(g.name[-2]) if g.name.endswith("D") else 1
    g.op(g.tensor(batch(g) + g.shape(rank), special=False))
    if g.name.startswith("Batch"):
        g.known("TensorFlow has no CPU kernel")


@generates("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D", tolerance=1e-4)
def real_transform(g: Gen) -> None:
    lengths = g.shape(int(g.name[-2]) if g.name.endswith("D") else 1, low=1)
    real, complex_ = g.choice([("float32", "complex64"), ("float64", "complex128")])
    is_inverse = g.name.startswith("I")
    dims = [*lengths[:-1], lengths[-1] // 2 + 1] if is_inverse else lengths
    dims = [dim + g.chance(0.1) for dim in dims]
    x = g.tensor(batch(g) + dims, dtype=complex_ if is_inverse else real, special=False)
    g.op(x, lengths, Treal=real, Tcomplex=complex_)


@generates("FFTND IFFTND RFFTND IRFFTND")
def transform_of_any_axes(g: Gen) -> None:
    g.op(g.tensor(rank=2, special=False), g.shape(2, low=1), [0, 1])
    g.known("TensorFlow has no CPU kernel")


@generates(
    with_old_names("MatrixDeterminant MatrixInverse"),
    "LogMatrixDeterminant Lu MatrixSquareRoot MatrixLogarithm MatrixExponential",
    tolerance=2e-5,
)
def square(g: Gen) -> None:
    n = g.dim(high=5)
    x = dominant(g, batch(g), n)
    if g.name in ("MatrixDeterminant", "MatrixSquareRoot"):
        skip_unconjugated_gradient(g)
    is_function = g.name in ("MatrixSquareRoot", "MatrixLogarithm", "MatrixExponential")
    g.op(x / 4 if is_function else x[..., g.permutation(n), :])


@generates(with_old_names("Cholesky SelfAdjointEig SelfAdjointEigV2"), "Eig", tolerance=5e-5)
def spectral(g: Gen) -> None:
    x = dominant(g, batch(g), g.dim(high=4))
    if g.name == "Eig":
        g.op(x, Tout="complex64" if g.dtype() in ("float32", "complex64") else "complex128")
    else:
        g.op((x + np.conj(np.swapaxes(x, -1, -2))) * (-0.5 if g.chance(0.1) else 0.5))
    if "compute_v" in g.signature.attrs and not g.attr("compute_v"):
        g.ignore(1)
    elif "Eig" in g.name and g.dtype() in ("float16", "float32", "complex64") and x.shape[-1] > 2:
        g.known("the signs of eigenvectors follow from the precision, and ours is double")
    if g.name == "Eig" and "complex" not in g.dtype() and x.shape[-1] > 2:
        g.known("the order of a real matrix's eigenvalues follows from the version of Eigen")


@generates(with_old_names("CholeskyGrad"), tolerance=2e-5)
def cholesky_grad(g: Gen) -> None:
    factor = np.tril(dominant(g, batch(g), g.dim(high=4)))
    g.op(factor, generic(g, list(factor.shape)))


@generates(with_old_names("Svd"), "Qr", tolerance=1e-4)
def rectangular(g: Gen) -> None:
    g.op(generic(g, batch(g) + g.shape(2, high=4)))
    if "Svd" in g.name and not g.attr("compute_uv"):
        g.ignore(1, 2)


@generates(with_old_names("MatrixSolve MatrixTriangularSolve"), tolerance=2e-5)
def solve(g: Gen) -> None:
    n = g.dim(high=5)
    left, right = g.broadcastable(2, (0, 1)) if "Triangular" in g.name else [batch(g)] * 2
    g.op(dominant(g, left, n), generic(g, [*right, n, g.dim()]))


@generates(with_old_names("MatrixSolveLs"), tolerance=2e-5)
def least_squares(g: Gen) -> None:
    leading, rows, columns = batch(g), g.dim(high=4), g.dim(high=4)
    matrix = generic(g, [*leading, rows, columns]) + 4 * np.eye(rows, columns)
    g.op(matrix, generic(g, [*leading, rows, g.dim()]), g.choice([0.0, 0.5]))


@generates("BandedTriangularSolve", tolerance=2e-5)
def banded(g: Gen) -> None:
    n = g.dim(1, 5)
    left, right = g.broadcastable(2, (0, 1))
    bands = generic(g, [*left, g.integer(1, n), n])
    bands[..., 0 if g.attr("lower") else -1, :] += 3
    g.op(bands, generic(g, [*right, n, g.dim()]))


@generates("TridiagonalMatMul TridiagonalSolve", tolerance=2e-5)
def tridiagonal(g: Gen) -> None:
    leading, n = batch(g), g.dim(1, 5)
    rhs = generic(g, [*leading, n, g.dim()])
    if g.name == "TridiagonalMatMul":
        g.op(*(generic(g, [*leading, 1, n]) for _ in range(3)), rhs)
    else:
        skip_unconjugated_gradient(g)
        diagonals = generic(g, [*leading, 3, n]) + np.array([[-3], [2], [3]])
        g.op(diagonals, rhs, perturb_singular=g.attr("partial_pivoting") and g.chance())
