import os
import signal
import threading
import time

import numpy as np
import pytest

import tailrace.v1 as tf


def endless_loop():
    return tf.while_loop(lambda i: i >= 0, lambda i: i * 1, [0])


def test_an_error_shows_the_line_that_made_the_node(sess):
    x = tf.placeholder(tf.int32)
    picked = tf.gather([1, 2], x, name="picked")  # The faulty line.
    with pytest.raises(tf.errors.InvalidArgumentError, match="The faulty line") as error:
        sess.run(picked + 1, {x: 5})
    assert error.value.op is picked.op and __file__ in error.value.message


def test_ctrl_c_stops_a_run_and_the_session_goes_on(sess):
    blocked = tf.raw_ops.QueueDequeueV2(tf.raw_ops.FIFOQueueV2([tf.int32]), [tf.int32])
    for endless in (endless_loop(), blocked):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            sess.run(endless)
    assert sess.run(tf.constant(1)) == 1


def test_a_run_lets_other_threads_work_and_close_it(sess):
    endless = endless_loop()
    threading.Thread(target=lambda: (time.sleep(0.05), sess.close())).start()
    with pytest.raises(tf.errors.CancelledError):
        sess.run(endless)


def test_options_limit_and_trace_a_run(sess):
    with pytest.raises(tf.errors.DeadlineExceededError):
        sess.run(endless_loop(), options=tf.RunOptions(timeout_in_ms=20))
    metadata, options = tf.RunMetadata(), tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
    sess.run(tf.random_normal([2], name="drawn"), options=options, run_metadata=metadata)
    assert any("drawn" in each.node_name for each in metadata.step_stats.dev_stats[0].node_stats)


def test_config_is_a_message():
    config = tf.ConfigProto(device_count={"CPU": 2, "GPU": 0}, allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    assert len(tf.Session(config=config).list_devices()) == 2


@pytest.mark.parametrize("size", [4, 5000])
def test_what_is_kept_or_fetched_does_not_follow_a_fed_array(sess, size):
    x, source = tf.placeholder(tf.float32), np.ones(size, np.float32)
    queue = tf.raw_ops.FIFOQueueV2([tf.float32])
    v = tf.Variable(tf.zeros(size), use_resource=True)
    keep = [tf.raw_ops.QueueEnqueueV2(queue, [x]), v.assign(x).op]
    _, echoed = sess.run([keep, x], {x: source})
    source[:] = 2
    kept = sess.run([v, tf.raw_ops.QueueDequeueV2(queue, [tf.float32])[0]])
    assert all((each == 1).all() for each in [echoed, *kept])


@pytest.mark.parametrize(
    "value",
    [np.arange(6).reshape(2, 3).T, np.arange(6, dtype=">i4")[::2], [[True]], np.zeros((0, 3)), 7],
)
def test_any_layout_can_be_fed(sess, value):
    x = tf.placeholder(tf.float32)
    assert np.array_equal(sess.run(x, {x: value}), np.asarray(value, np.float32))


def test_strings_keep_their_bytes(sess):
    x = tf.placeholder(tf.string)
    assert sess.run(x, {x: ["é", b"\xff\0", ""]}).tolist() == ["é".encode(), b"\xff\0", b""]
    assert sess.run(tf.constant(b"a\0")) == b"a\0"


def test_structures_can_be_fed_and_fetched(sess):
    a, b, sparse = (
        tf.placeholder(tf.int32),
        tf.placeholder(tf.int32),
        tf.sparse_placeholder(tf.int32),
    )
    feeds = {(a, (b,)): (1, [2]), sparse: ([[0, 1]], [5], [2, 2])}
    total, doubled = sess.run([a + b, sparse * 2], feeds)
    assert total == 3 and doubled.values.tolist() == [10] and doubled.dense_shape.tolist() == [2, 2]


def test_py_func(sess):
    v = tf.Variable([1.0])
    bump = v.assign_add([1.0])

    def inside(x):
        sess.run(bump)
        return x * 2, "text"

    sess.run(v.initializer)
    doubled, text = sess.run(tf.py_func(inside, [v], [tf.float32, tf.string]))
    assert (doubled.tolist(), text, v.eval().tolist()) == ([2], b"text", [2])
    assert tf.py_function(lambda x: tf.square(x).numpy() + 1, [3.0], tf.float32).eval() == 10
    with pytest.raises(tf.errors.UnknownError, match="ZeroDivisionError"):
        tf.py_func(lambda: 1 / 0, [], []).run()
    with pytest.raises(tf.errors.InvalidArgumentError, match="returned float64"):
        tf.py_func(lambda: 1.0, [], tf.float32).eval()
    with pytest.raises(tf.errors.InvalidArgumentError, match="not made in this process"):
        tf.raw_ops.PyFuncStateless([], "absent", [tf.int32])[0].eval()
    with pytest.raises(tf.errors.InvalidArgumentError, match="not made in this process"):
        tf.raw_ops.EagerPyFunc([], "absent", [tf.int32])[0].eval()
