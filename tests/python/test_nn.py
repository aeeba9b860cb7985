import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tailrace.v1 as tf


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


@pytest.mark.parametrize("axis", [0, 1, -1, -2])
def test_softmax_and_its_cross_entropy_along_any_axis(sess, axis):
    logits = normal(2, 3, 4)
    labels = softmax(-logits, axis)
    assert_allclose(sess.run(tf.nn.softmax(logits, axis)), softmax(logits, axis), 1e-5)
    loss = tf.nn.softmax_cross_entropy_with_logits_v2(labels, logits, axis)
    assert_allclose(sess.run(loss), -(labels * np.log(softmax(logits, axis))).sum(axis), 1e-5)


def test_sigmoid_cross_entropy_is_finite_and_smooth(sess):
    logits = tf.constant([-200.0, 0.0, 200.0])
    loss = tf.nn.sigmoid_cross_entropy_with_logits(labels=[1.0, 1.0, 1.0], logits=logits)
    assert_allclose(sess.run(loss), [200, np.log(2), 0], 1e-6)
    assert_allclose(sess.run(tf.gradients(loss, logits)[0]), [-1, -0.5, 0], 1e-6)


def test_dropout_keeps_the_elements_whose_draws_reach_the_rate(sess):
    kept, draws = sess.run(
        [tf.nn.dropout(tf.ones([40]), 0.8, seed=3), tf.random_uniform([40], seed=3)]
    )
    assert_allclose(kept, (draws >= 0.2) * 1.25)
    with pytest.raises(ValueError, match="rate"):
        tf.nn.dropout([1.0], 0.0)


def test_dilated_convolution_of_sequences_in_both_layouts(sess):
    x, w = normal(2, 7, 3), normal(2, 3, 4)
    expected = x[:, :-2] @ w[0] + x[:, 2:] @ w[1]
    assert_allclose(sess.run(tf.nn.convolution(x, w, "VALID", dilation_rate=[2])), expected, 1e-4)
    first = tf.nn.conv1d(x.transpose(0, 2, 1), w, 1, "VALID", data_format="NCW", dilations=2)
    assert_allclose(sess.run(first).transpose(0, 2, 1), expected, 1e-4)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_a_transposed_convolution_is_the_adjoint(sess, rank):
    x, w, y = normal(2, *[5] * rank, 3), normal(*[3] * rank, 3, 4), normal(2, *[3] * rank, 4)
    forward = sess.run(tf.nn.convolution(x, w, "SAME", 2))
    backward = sess.run(tf.nn.conv_transpose(y, w, x.shape, 2))
    assert_allclose((forward * y).sum(), (backward * x).sum(), 1e-4)


def test_dilated_pooling(sess):
    x = normal(1, 7, 2)
    pooled = tf.nn.pool(x, [2], "MAX", "VALID", [3])
    assert_array_equal(sess.run(pooled), np.maximum(x[:, :-3], x[:, 3:]))


@pytest.mark.parametrize(
    ("strategy", "rows"), [("mod", [[0, 2, 4], [1, 3]]), ("div", [[0, 1, 2], [3, 4]])]
)
def test_sharded_embeddings(sess, strategy, rows):
    table, ids = normal(5, 2), np.array([[4, 0], [3, 2]])
    found = tf.nn.embedding_lookup([table[each] for each in rows], ids, strategy)
    assert_array_equal(sess.run(found), table[ids])


def test_safe_sparse_lookup_skips_bad_ids_and_zeroes_empty_rows(sess):
    table = normal(4, 2)
    ids = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], tf.constant([1, 3, -1], tf.int64), [3, 2])
    found = sess.run(tf.nn.safe_embedding_lookup_sparse(table, ids))
    assert_allclose(found, [table[[1, 3]].mean(0), [0, 0], [0, 0]], 1e-6)


def test_sampled_softmax_over_all_classes_is_the_full_one(sess):
    w, b, x, labels = normal(5, 3), normal(5), normal(2, 3), np.array([[1], [4]])
    everything = tf.nn.all_candidate_sampler(labels, 1, 5, True)
    loss = tf.nn.sampled_softmax_loss(w, b, labels, x, 5, 5, sampled_values=everything)
    assert_allclose(sess.run(loss), -np.log(softmax(x @ w.T + b)[[0, 1], [1, 4]]), 1e-4)


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64])
def test_sampling_from_logits_follows_tensorflow_from_run_to_run(sess, dtype):
    tf.set_random_seed(1)
    drawn = tf.multinomial(tf.zeros([1, 1000], dtype), 1, seed=5)
    assert [sess.run(drawn).item() for _ in range(5)] == [564, 604, 804, 479, 65]
