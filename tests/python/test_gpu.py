import numpy as np
import pytest

import tailrace.v1 as tf

pytestmark = pytest.mark.skipif(not tf.test.is_gpu_available(), reason="there is no GPU")


def test_the_gpu_is_listed():
    assert tf.test.gpu_device_name() == "/device:GPU:0"
    (gpu,) = tf.config.list_physical_devices("GPU")
    tf.config.experimental.set_memory_growth(gpu, True)
    hidden = tf.Session(config=tf.ConfigProto(device_count={"GPU": 0}))
    assert [device.device_type for device in hidden.list_devices()] == ["CPU"]


def test_what_is_trained_on_the_gpu_is_restored_on_the_cpu(tmp_path):
    with tf.device("/gpu:0"):
        weights = tf.Variable([0.0, 0.0])
        loss = tf.reduce_sum(tf.square(weights - [3.0, -1.0]))
    step, saver = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss), tf.train.Saver()
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(60):
            session.run(step)
        path = saver.save(session, str(tmp_path / "model"))
    with tf.Session(config=tf.ConfigProto(device_count={"GPU": 0})) as session:
        saver.restore(session, path)
        np.testing.assert_allclose(session.run(weights), [3, -1], atol=1e-5)


def test_eager_ops_run_in_their_scope():
    tf.enable_eager_execution()
    with tf.device("/gpu:0"):
        there = tf.square([2.0, 3.0])
    with tf.device("/cpu:0"):
        here = -there
    assert there.backing_device.endswith("GPU:0") and here.device.endswith("CPU:0")
    assert here.numpy().tolist() == [-4, -9]
