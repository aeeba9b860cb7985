import numpy as np
import pytest
from numpy.testing import assert_allclose

import tailrace.v1 as tf


def names():
    return [each.op.name for each in tf.global_variables()]


def test_default_names_count_up_and_start_again_in_a_reused_scope():
    for reuse in (False, True):
        with tf.variable_scope("net", reuse=reuse):
            y = tf.layers.dense(tf.layers.dense(tf.ones([1, 2]), 3), 4, use_bias=False)
    assert names() == ["net/dense/kernel", "net/dense/bias", "net/dense_1/kernel"]
    assert y.name == "net_1/dense_1/MatMul:0"


def test_a_reused_kernel_is_penalised_once():
    for reuse in (False, True):
        tf.layers.dense(tf.ones([1, 2]), 3, kernel_regularizer=tf.nn.l2_loss, name="d", reuse=reuse)
    assert len(tf.losses.get_regularization_losses()) == 1
    with pytest.raises(ValueError, match="already exists"):
        tf.layers.dense(tf.ones([1, 2]), 3, name="d")


def test_shapes_with_an_unknown_batch():
    x = tf.placeholder(tf.float32, [None, 5, 5, 3])
    assert tf.layers.conv2d_transpose(x, 2, 3, 2).shape.as_list() == [None, 11, 11, 2]
    assert tf.layers.separable_conv2d(x, 4, 3).shape.as_list() == [None, 3, 3, 4]
    assert tf.layers.flatten(tf.layers.max_pooling2d(x, 2, 2)).shape.as_list() == [None, 12]
    with pytest.raises(ValueError, match="must know dimension"):
        tf.layers.dense(tf.placeholder(tf.float32, [2, None]), 1)


@pytest.mark.parametrize(("shape", "variance"), [([2, 1], 1.0), ([2, 1, 1, 1], 2.0)])
def test_batch_normalization_moves_its_averages_only_in_training(sess, shape, variance):
    training = tf.placeholder(tf.bool)
    layer = tf.layers.BatchNormalization(momentum=0.5, epsilon=1e-4)
    y = layer(tf.constant([2.0, 4.0], shape=shape), training=training)
    step = [y, tf.get_collection(tf.GraphKeys.UPDATE_OPS)]
    sess.run(tf.global_variables_initializer())
    assert_allclose(sess.run(step, {training: False})[0].ravel(), [2, 4], 1e-3)
    assert_allclose(sess.run(step, {training: True})[0].ravel(), [-1, 1], 1e-3)
    moved = sess.run([layer.moving_mean, layer.moving_variance])
    assert_allclose(moved, [[1.5], [(1 + variance) / 2]])


def test_a_frozen_batch_normalization_has_no_updates():
    tf.layers.batch_normalization(tf.ones([2, 3]), training=True, trainable=False)
    assert tf.get_collection(tf.GraphKeys.UPDATE_OPS) == tf.trainable_variables() == []


def test_a_subclass_builds_once(sess):
    class ScaleRows(tf.layers.Layer):
        def build(self, shape):
            self.gain = self.add_variable(
                "gain", [shape[-1]], initializer=tf.constant_initializer(3)
            )

        def call(self, inputs):
            return inputs * self.gain

    layer = ScaleRows()
    y = layer(layer(np.ones([1, 2], np.float32)))
    sess.run(tf.global_variables_initializer())
    assert sess.run(y).tolist() == [[9, 9]]
    assert names() == [each.op.name for each in layer.weights] == ["scale_rows/gain"]
