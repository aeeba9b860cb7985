import pytest

import tailrace.v1 as tf


def test_accuracy_adds_up_batches(sess):
    labels = tf.placeholder(tf.int64, [None])
    value, update = tf.metrics.accuracy(labels, tf.ones_like(labels))
    assert [each.op.name for each in tf.local_variables()] == ["accuracy/total", "accuracy/count"]
    sess.run(tf.local_variables_initializer())
    assert sess.run(value) == 0
    assert [sess.run(update, {labels: batch}) for batch in ([1], [0, 0, 1])] == [1, 0.5]
    assert sess.run(value) == 0.5


@pytest.mark.parametrize(
    ("metric", "arguments", "expected"),
    [
        ("precision", ([1, 0, 0, 1], [1, 1, 1, 0]), 1 / 3),
        ("recall", ([1, 0, 0, 1], [1, 1, 1, 0], [3, 1, 1, 1]), 3 / 4),
        ("auc", ([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), 0.75),
        ("root_mean_squared_error", ([0.0, 0.0], [1.0, 7.0]), 5),
        ("mean_iou", ([0, 0, 1], [0, 1, 1], 3), 0.5),
        ("recall_at_k", ([0, 2], [[0.5, 0.4, 0.1], [0.5, 0.4, 0.1]], 2), 0.5),
    ],
)
def test_values(sess, metric, arguments, expected):
    value, update = getattr(tf.metrics, metric)(*arguments)
    sess.run(tf.local_variables_initializer())
    sess.run(update)
    assert sess.run(value) == pytest.approx(expected, 1e-5)
