import numpy as np
import pytest
from numpy.testing import assert_allclose

import tailrace.v1 as tf
from tailrace.v1.contrib import slim


def test_arg_scope_gives_defaults_that_calls_override():
    penalty = slim.l2_regularizer(0.1)
    with slim.arg_scope([slim.conv2d], padding="VALID", weights_regularizer=penalty) as defaults:
        pass
    with slim.arg_scope(defaults), slim.arg_scope([slim.conv2d], outputs_collections="ends"):
        y = slim.repeat(tf.ones([1, 7, 7, 1]), 2, slim.conv2d, 2, 3, scope="c")
        y = slim.conv2d(y, 4, 3, padding="SAME", biases_initializer=None)
    assert y.shape.as_list() == [1, 3, 3, 4]
    assert list(slim.utils.convert_collection_to_dict("ends")) == ["c/c_1", "c/c_2", "Conv"]
    assert [each.op.name for each in slim.get_variables_to_restore(exclude=["c/"])] == [
        "Conv/weights"
    ]
    assert len(tf.losses.get_regularization_losses()) == 3


def test_batch_norm_updates_in_place_without_a_collection(sess):
    y = slim.batch_norm([[2.0], [4.0]], 0.5, updates_collections=None)
    sess.run(tf.global_variables_initializer())
    assert_allclose(sess.run(y), [[-1], [1]], 1e-3)
    assert sess.run(slim.get_unique_variable("BatchNorm/moving_mean")) == 1.5
    with pytest.raises(NotImplementedError, match="renorm"):
        slim.batch_norm(y, renorm=True)


@pytest.mark.parametrize(("shape", "first"), [([2, 3], "beta"), ([2, 1, 1, 3], "gamma")])
def test_the_order_of_batch_norms_variables(shape, first):
    slim.batch_norm(tf.ones(shape), scale=True)
    assert slim.get_model_variables()[0].op.name == f"BatchNorm/{first}"


@pytest.mark.parametrize(("layer", "axes"), [("layer_norm", (1, 2, 3)), ("instance_norm", (1, 2))])
def test_normalizations(sess, layer, axes):
    x = np.random.default_rng(0).normal(size=(2, 3, 3, 2)).astype(np.float32)
    y = getattr(slim, layer)(x)
    sess.run(tf.global_variables_initializer())
    expected = (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)
    assert_allclose(sess.run(y), expected, atol=1e-4)


def test_optimize_loss_clips_and_counts(sess):
    w, step = tf.Variable(5.0), slim.get_or_create_global_step()
    train = slim.optimize_loss(w * w, step, 0.5, "SGD", clip_gradients=2.0)
    sess.run(tf.global_variables_initializer())
    assert sess.run(train) == 25
    assert sess.run([w, step]) == pytest.approx([4, 1])


def test_restoring_what_a_checkpoint_has(sess, tmp_path):
    old = tf.Variable(1.0, name="old")
    sess.run(old.initializer)
    path = tf.train.Saver().save(sess, str(tmp_path / "model"))
    sess.run(old.assign(2))
    slim.assign_from_checkpoint_fn(path, [old, tf.Variable(0.0)], ignore_missing_vars=True)(sess)
    assert sess.run(old) == 1
