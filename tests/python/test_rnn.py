import numpy as np
import pytest
from numpy.testing import assert_allclose

import tailrace.v1 as tf
from tailrace.v1.nn import rnn_cell

INPUTS = np.random.default_rng(0).normal(size=(2, 4, 3)).astype(np.float32)
LENGTHS = [3, 1]


def run(sess, fetches):
    sess.run(tf.global_variables_initializer())
    return sess.run(fetches)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_an_lstm_stops_at_the_end_of_each_sequence(sess):
    cell = rnn_cell.BasicLSTMCell(2)
    outputs, state = run(sess, tf.nn.dynamic_rnn(cell, INPUTS, LENGTHS, dtype=tf.float32))
    kernel, bias = sess.run(cell.weights)
    for row, length in enumerate(LENGTHS):
        c = h = np.zeros(2)
        for time in range(length):
            i, j, f, o = np.split(np.r_[INPUTS[row, time], h] @ kernel + bias, 4)
            c = c * sigmoid(f + 1) + sigmoid(i) * np.tanh(j)
            h = np.tanh(c) * sigmoid(o)
            assert_allclose(outputs[row, time], h, atol=1e-6)
        assert not outputs[row, length:].any()
        assert_allclose([state.c[row], state.h[row]], [c, h], atol=1e-6)


def test_a_loop_and_its_unrolling_have_the_same_outputs_and_gradients(sess):
    cells, x = [rnn_cell.GRUCell(2), rnn_cell.LSTMCell(3, True, num_proj=2)], tf.constant(INPUTS)
    looped, _ = tf.nn.bidirectional_dynamic_rnn(*cells, x, LENGTHS, dtype=tf.float32)
    steps, *_ = tf.nn.static_bidirectional_rnn(
        *cells, tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=LENGTHS
    )
    both = tf.concat(looped, 2), tf.stack(steps, 1)
    results = run(sess, [[y, *tf.gradients(y * y, [x, *tf.trainable_variables()])] for y in both])
    for a, b in zip(*results, strict=True):
        assert_allclose(a, b, atol=1e-5)


class Accumulator(rnn_cell.RNNCell):
    state_size = output_size = 3

    def __init__(self):
        self.start = 2.0

    def __call__(self, inputs, state, scope=None):
        total = state + inputs * tf.get_variable("gain", initializer=self.start)
        return total, total


def test_a_cell_in_the_older_style(sess):
    steps, _ = tf.nn.static_rnn(Accumulator(), tf.unstack(INPUTS, axis=1), dtype=tf.float32)
    assert_allclose(run(sess, tf.stack(steps, 1)), 2 * INPUTS.cumsum(1), atol=1e-5)


def test_variables_have_the_names_of_checkpoints():
    cells = [Accumulator(), rnn_cell.DropoutWrapper(tf.contrib.rnn.LSTMBlockCell(2), 0.5)]
    tf.nn.dynamic_rnn(rnn_cell.MultiRNNCell(cells), INPUTS, dtype=tf.float32)
    layers = [rnn_cell.BasicRNNCell(2)], [rnn_cell.BasicRNNCell(2)]
    tf.contrib.rnn.stack_bidirectional_rnn(*layers, [INPUTS[:, 0]], dtype=tf.float32)
    assert [each.op.name for each in tf.global_variables()][:4] == [
        "rnn/multi_rnn_cell/cell_0/gain",
        "rnn/multi_rnn_cell/cell_1/lstm_cell/kernel",
        "rnn/multi_rnn_cell/cell_1/lstm_cell/bias",
        "stack_bidirectional_rnn/cell_0/fw/basic_rnn_cell/kernel",
    ]


def test_the_gradient_sees_the_mask_that_dropout_used(sess):
    x = tf.ones([2, 6, 3])
    cell = rnn_cell.DropoutWrapper(Accumulator(), input_keep_prob=0.5, seed=1)
    outputs, total = tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)
    outputs, gradient = run(sess, [outputs, tf.gradients(total, x)[0]])
    assert set(gradient.ravel()) == {0, 4}
    assert_allclose(outputs, gradient.cumsum(1))


def test_a_missing_dtype_is_named():
    with pytest.raises(ValueError, match="dtype"):
        tf.nn.dynamic_rnn(rnn_cell.GRUCell(2), INPUTS)
