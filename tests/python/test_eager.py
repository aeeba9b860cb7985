import numpy as np
import pytest

import tailrace.v1 as tf


@pytest.fixture(autouse=True)
def eager(fresh_graph):
    tf.enable_eager_execution()


def test_tensors_have_their_values():
    x = tf.constant([[1.0, 2.0]]) @ np.ones((2, 1))
    assert str(x) == "tf.Tensor([[3.]], shape=(1, 1), dtype=float32)"
    assert (float(x), len(x), bool(x > 3), f"{x[0, 0]:.2f}") == (3, 1, False, "3.00")
    with tf.Graph().as_default(), tf.Session():
        assert not tf.executing_eagerly() and (x + 1).eval() == 4


def test_the_tape_gives_gradients_of_gradients():
    x = tf.constant(3.0)
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = x * x * x
        slope, absent = inner.gradient(y, [x, tf.constant(1.0)])
    assert (float(slope), absent, float(outer.gradient(slope, x))) == (27, None, 18)


def test_variables_are_trained_and_saved(tmp_path):
    w, optimizer = tf.Variable([1.0, -2.0]), tf.train.AdamOptimizer(0.1)
    for _ in range(3):
        optimizer.minimize(lambda: tf.reduce_sum(w * tf.gather(w, [0, 1])))
    trained = pytest.approx([0.7015873, -1.7006245], abs=1e-6)
    assert w.numpy().tolist() == trained
    saver = tf.train.Saver({"w": w})
    path = saver.save(None, tmp_path / "m")
    assert w.assign_sub(w).numpy().tolist() == [0, 0]
    saver.restore(None, path)
    assert w.numpy().tolist() == trained


def test_a_seed_repeats_the_numbers():
    draws = []
    for _ in range(2):
        tf.set_random_seed(1)
        draws.append([float(tf.random_uniform([])), float(tf.glorot_normal_initializer()([]))])
    assert draws[0] == draws[1]


def test_the_tape_heeds_a_custom_gradient():
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = tf.custom_gradient(lambda x: (x * x, lambda dy: -dy * x))(x)
    assert float(tape.gradient(y, x)) == -3


def test_variables_are_new_unless_reused():
    first = tf.get_variable("flag", initializer=False)
    assert not first and tf.get_variable("flag", initializer=True) is not first
