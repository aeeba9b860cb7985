"""Schedules, monitored sessions, the less usual optimizers, and HParams."""

import numpy as np
import pytest

import tailrace.v1 as tf


@pytest.mark.parametrize(
    ("schedule", "arguments", "at_0_5_and_25"),
    [
        ("exponential_decay", (10, 0.5), [1, 0.5**0.5, 0.5**2.5]),
        ("exponential_decay", (10, 0.5, True), [1, 1, 0.25]),
        ("natural_exp_decay", (10, 2), np.exp([0, -1, -5])),
        ("inverse_time_decay", (10, 2), [1, 1 / 2, 1 / 6]),
        ("polynomial_decay", (10, 0.2), [1, 0.6, 0.2]),
        ("polynomial_decay", (10, 0, 1, True), [1, 0.5, 1 / 6]),
        ("cosine_decay", (10, 0.2), [1, 0.6, 0.2]),
        ("cosine_decay_restarts", (10, 3, 0.5), [1, 0.5, 0.25]),
        ("linear_cosine_decay", (10,), [1.001, 0.251, 0.001]),
    ],
)
def test_schedules(sess, schedule, arguments, at_0_5_and_25):
    step = tf.placeholder(tf.int64, [])
    rate = getattr(tf.train, schedule)(tf.constant(1.0), step, *arguments)
    np.testing.assert_allclose([rate.eval({step: i}) for i in (0, 5, 25)], at_0_5_and_25, 1e-5)


def test_a_boundary_belongs_to_the_piece_before_it(sess):
    rates = [tf.train.piecewise_constant(i, [2, 4], [3.0, 2.0, 1.0]) for i in range(1, 6)]
    assert sess.run(rates) == [3, 3, 2, 2, 1]


def counting():
    step = tf.train.get_or_create_global_step()
    tf.summary.scalar("before", tf.Variable(7.0))
    return step.assign_add(1)


def test_a_monitored_session_resumes(tmp_path):
    for expected in [1, 2, 3], [4, 5, 6]:
        tf.reset_default_graph()
        count, seen = counting(), []
        with tf.train.MonitoredTrainingSession(
            checkpoint_dir=str(tmp_path),
            hooks=[tf.train.StopAtStepHook(3)],
            save_checkpoint_steps=2,
            save_summaries_steps=2,
            log_step_count_steps=1,
        ) as session:
            while not session.should_stop():
                seen.append(session.run(count))
        assert seen == expected
    saved = tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths
    assert [path.rpartition("-")[2] for path in saved] == ["0", "2", "3", "5", "6"]
    tf.summary.FileWriterCache.clear()
    (file,) = tmp_path.glob("events.*")
    events = [(e.step, v.tag) for e in tf.train.summary_iterator(file) for v in e.summary.value]
    assert [step for step, tag in events if tag == "before"] == [1, 3, 4, 6]
    assert (2, "global_step/sec") in events


def test_hooks_feed_log_and_finish_at_the_end_of_the_input(caplog):
    tf.logging.set_verbosity(tf.logging.INFO)
    scale = tf.placeholder(tf.int32)
    item = tf.train.range_input_producer(3, num_epochs=1, shuffle=False).dequeue() * scale
    final = tf.train.FinalOpsHook(tf.constant(9))
    hooks = [
        tf.train.FeedFnHook(lambda: {scale: 10}),
        tf.train.LoggingTensorHook({"item": item}, every_n_iter=2),
        final,
    ]
    seen = []
    with tf.train.SingularMonitoredSession(hooks) as session:
        while True:
            seen.append(session.run(item))
    assert (seen, final.final_ops_values) == ([0, 10, 20], 9)
    assert [line.split(" (")[0] for line in caplog.messages] == ["item = 0", "item = 20"]


def test_a_nan_loss_is_an_error():
    loss = tf.sqrt(-1.0)
    session = tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss)])
    with pytest.raises(tf.train.NanLossDuringTrainingError), session:
        session.run(loss)


def test_an_uninitialized_variable_is_named():
    tf.Variable(1, name="forgotten")
    with pytest.raises(RuntimeError, match="not initialized: forgotten"):
        tf.train.SingularMonitoredSession(scaffold=tf.train.Scaffold(init_op=tf.no_op()))


def test_a_supervisor_resumes(tmp_path):
    for expected in 1, 2:
        tf.reset_default_graph()
        count = counting()
        supervisor = tf.train.Supervisor(logdir=str(tmp_path), save_model_secs=0)
        with supervisor.managed_session() as session:
            assert session.run(count) == expected
            supervisor.saver.save(session, supervisor.save_path, supervisor.global_step)
    with pytest.raises(ZeroDivisionError), supervisor.managed_session():
        raise ZeroDivisionError


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: tf.train.ProximalGradientDescentOptimizer(0.1, 1.0, 10.0), (1 - 0.2 - 0.1) / 2),
        (lambda: tf.train.ProximalAdagradOptimizer(0.3, 5.0, 1.0), 1 - 0.2 - 0.1),
        (lambda: tf.train.AdagradDAOptimizer(0.3, 0, 5.0), -0.2),
        (lambda: tf.contrib.opt.NadamOptimizer(0.1), 1 - 0.19),
        (lambda: tf.contrib.opt.LazyAdamOptimizer(0.1), 1 - 0.1),
        (lambda: tf.contrib.opt.AdamWOptimizer(0.5, 0.1), 0.5 - 0.1),
        (lambda: tf.contrib.opt.MomentumWOptimizer(0.5, 0.1, 0.9), 0.5 - 0.2),
    ],
)
def test_the_first_step_with_a_gradient_of_two(sess, make, expected, is_sparse):
    v = tf.Variable([1.0])
    step = make().minimize(tf.reduce_sum(tf.gather(v, [0, 0]) if is_sparse else v * v))
    sess.run(tf.global_variables_initializer())
    sess.run(step)
    np.testing.assert_allclose(v.eval(), [expected], 1e-5)


def test_hparams():
    hparams = tf.contrib.training.HParams(rate=0.1, sizes=[1, 2], train=True, cell="gru")
    hparams.parse("rate=1,sizes=[8, 4],sizes[0]=16,train=false").parse_json('{"cell": "lstm"}')
    assert hparams.to_json() == '{"rate": 1.0, "sizes": [16, 4], "train": false, "cell": "lstm"}'
    for bad in "rate=fast", "sizes=3", "sizes[2]=1", "sizes=[0.5]", "depth=1", "rate":
        with pytest.raises(ValueError, match=bad[:4]):
            hparams.parse(bad)
