"""tf.linalg, tf.sparse, tf.sets, tf.signal and tf.distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tailrace.v1 as tf

RANDOM = np.random.default_rng(0)
TALL = RANDOM.normal(size=(4, 3))
DEFINITE = TALL.T @ TALL
SIGNAL = RANDOM.normal(size=(2, 40))
DENSE = np.array([[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 0]], np.float64)


def test_linear_algebra(sess):
    inverse = np.linalg.inv(DEFINITE)
    assert_allclose(tf.matrix_inverse(DEFINITE).eval(), inverse)
    assert_allclose(tf.cholesky_solve(tf.cholesky(DEFINITE), np.eye(3)).eval(), inverse)
    assert_allclose(tf.linalg.logdet(DEFINITE).eval(), np.linalg.slogdet(DEFINITE)[1])
    assert_allclose(tf.linalg.pinv(TALL).eval(), np.linalg.pinv(TALL))
    assert tf.linalg.matrix_rank(TALL @ TALL.T).eval() == 3
    s, u, v = sess.run(tf.svd(TALL))
    assert_allclose(u * s @ v.T, TALL)
    values, vectors = sess.run(tf.self_adjoint_eig(DEFINITE))
    assert_allclose(tf.linalg.expm(DEFINITE).eval(), vectors * np.exp(values) @ vectors.T, 1e-12)


def test_tridiagonal_systems(sess):
    above, main, below, x = np.array([1.0, 2]), np.array([5.0, 6, 7]), np.array([3.0, 4]), TALL[0]
    matrix = np.diag(above, 1) + np.diag(main) + np.diag(below, -1)
    for diagonals, layout in (matrix, "matrix"), ((above, main, below), "sequence"):
        assert_allclose(tf.linalg.tridiagonal_solve(diagonals, matrix @ x, layout).eval(), x)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: tf.sparse_add(x, x), 2 * DENSE),
        (lambda x: tf.sparse_add(DENSE, x), 2 * DENSE),
        (lambda x: tf.sparse_tensor_dense_matmul(x, TALL), DENSE @ TALL),
        (lambda x: tf.sparse_concat(1, [x, x]), np.hstack([DENSE, DENSE])),
        (lambda x: tf.sparse_split(sp_input=x, num_split=2, axis=1)[1], DENSE[:, 2:]),
        (lambda x: tf.sparse_reshape(x, [-1, 2]), DENSE.reshape(-1, 2)),
        (lambda x: tf.sparse.expand_dims(x, 1), DENSE[:, None]),
        (lambda x: tf.sparse_transpose(x), DENSE.T),
        (lambda x: tf.sparse_reduce_sum(x, 1), DENSE.sum(1)),
        (lambda x: tf.sparse_retain(x, x.values > 1), DENSE * (DENSE > 1)),
        (lambda x: tf.sparse_reset_shape(x), DENSE[:, :3]),
        (lambda x: tf.sparse_fill_empty_rows(x, 9)[1], [False, True, False]),
        (lambda x: tf.sparse_to_indicator(x, 4), [[0, 1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]]),
        (lambda x: tf.sets.difference(tf.cast(x, tf.int32), [[1], [1], [1]]), [[2], [0], [3]]),
    ],
)
def test_sparse_tensors(sess, function, expected):
    result = function(tf.sparse.from_dense(DENSE))
    is_sparse = isinstance(result, tf.SparseTensor)
    assert_allclose((tf.sparse.to_dense(result) if is_sparse else result).eval(), expected)


@pytest.mark.parametrize("length", [16, 40, 64])
def test_real_transforms_cut_or_pad(sess, length):
    spectrum = np.fft.rfft(SIGNAL)
    assert_allclose(
        tf.signal.rfft(tf.constant(SIGNAL), [length]).eval(), np.fft.rfft(SIGNAL, length)
    )
    assert_allclose(
        tf.spectral.irfft(tf.constant(spectrum), [length]).eval(), np.fft.irfft(spectrum, length)
    )


def test_cosine_transforms(sess):
    basis = 2 * np.cos(np.pi * np.outer(np.arange(40) + 0.5, np.arange(40)) / 40)
    assert_allclose(tf.signal.dct(SIGNAL).eval(), SIGNAL @ basis)
    assert_allclose(
        tf.signal.idct(tf.signal.dct(SIGNAL, norm="ortho"), norm="ortho").eval(), SIGNAL
    )


def test_short_time_transforms(sess):
    assert_array_equal(tf.signal.frame([1, 2, 3, 4], 3, 2, True).eval(), [[1, 2, 3], [3, 4, 0]])
    spectra = tf.signal.stft(SIGNAL, 12, 4)
    assert spectra.shape.as_list() == [2, 8, 9]
    assert_allclose(spectra[:, 1].eval(), np.fft.rfft(SIGNAL[:, 4:16] * np.hanning(13)[:12], 16))
    restored = tf.signal.inverse_stft(spectra, 12, 4, None, tf.signal.inverse_stft_window_fn(4))
    assert_allclose(restored.eval()[:, 8:-8], SIGNAL[:, 8:-8])


def test_neighbouring_mel_bands_sum_to_one(sess):
    weights = tf.signal.linear_to_mel_weight_matrix(20, 129, 8000, 0.0, 4000.0).eval()
    assert_allclose(weights[3:110].sum(1), 1, 1e-5)


@pytest.mark.parametrize(
    ("kind", "p", "q"),
    [
        ("Normal", (1.0, 2.0), (0.0, 3.0)),
        ("Laplace", (1.0, 2.0), None),
        ("Uniform", (1.0, 3.0), None),
        ("Exponential", (2.0,), (3.0,)),
        ("Gamma", (3.0, 2.0), (2.0, 1.0)),
        ("Beta", (2.0, 3.0), (4.0, 2.0)),
        ("Dirichlet", ([2.0, 3.0, 4.0],), ([1.0, 2.0, 2.0],)),
        ("MultivariateNormalDiag", ([0.0, 1.0], [1.0, 2.0]), ([1.0, 1.0], [2.0, 2.0])),
        ("Bernoulli", (0.5,), (-1.0,)),
        ("Categorical", ([0.0, 1.0, 2.0],), ([1.0, 0.0, 0.0],)),
    ],
)
def test_statistics_agree_with_samples(sess, kind, p, q):
    make = getattr(tf.contrib.distributions, kind)
    p = make(*p)
    samples = p.sample(50_000, seed=1).eval()
    logs = p.log_prob(samples).eval()
    assert_allclose(-logs.mean(), p.entropy().eval(), atol=0.02)
    if q:
        measured = (logs - make(*q).log_prob(samples).eval()).mean()
        assert_allclose(measured, tf.distributions.kl_divergence(p, make(*q)).eval(), atol=0.02)
    if kind != "Categorical":
        assert_allclose(samples.mean(0), p.mean().eval(), atol=0.03)
        assert_allclose(samples.std(0), p.stddev().eval(), 0.02)
