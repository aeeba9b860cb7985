import pytest

import tailrace.v1 as tf

Reduction = tf.losses.Reduction


@pytest.mark.parametrize(
    ("reduction", "expected"),
    [
        (Reduction.SUM, 20),
        (Reduction.MEAN, 5),
        (Reduction.SUM_BY_NONZERO_WEIGHTS, 10),
        (Reduction.SUM_OVER_BATCH_SIZE, 20 / 3),
    ],
)
def test_reductions(sess, reduction, expected):
    tf.losses.mean_squared_error([0, 0, 0], [1, 2, 3], [2, 0, 2], reduction=reduction)
    assert sess.run(tf.losses.get_total_loss()) == pytest.approx(expected)


def test_a_loss_without_weight_is_zero(sess):
    assert sess.run(tf.losses.huber_loss([0.0], [5.0], 0.0)) == 0


def test_shapes_that_would_broadcast_by_accident_are_refused():
    with pytest.raises(ValueError, match="compatible"):
        tf.losses.mean_squared_error(tf.ones([3, 1]), tf.ones([3]))
    with pytest.raises(ValueError, match="same rank"):
        tf.losses.absolute_difference(tf.ones([3, 3]), tf.ones([3, 3]), tf.ones([3]))
