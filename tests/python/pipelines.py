"""What the tests of input pipelines share."""

import numpy as np

import tailrace.v1 as tf


def plain(value):
    """Arrays as lists, and sparse values as lists of their three parts."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, tf.SparseTensorValue):
        return [plain(part) for part in value]
    if isinstance(value, (tuple, list)):
        return tuple(map(plain, value))
    return value if isinstance(value, bytes) else np.asarray(value).tolist()


def drain(sess, fetch, feed_dict=None):
    values = []
    try:
        while True:
            values.append(plain(sess.run(fetch, feed_dict)))
    except tf.errors.OutOfRangeError:
        return values


def elements(dataset):
    iterator = tf.data.make_initializable_iterator(dataset)
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        sess.run(iterator.initializer)
        return drain(sess, iterator.get_next())


def through_runners(fetch):
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        try:
            return drain(sess, fetch)
        finally:
            coord.request_stop()
            coord.join(threads)


def value_of(fetch):
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        return plain(sess.run(fetch))
