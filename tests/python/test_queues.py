import threading

import numpy as np
import pytest
from pipelines import drain, plain, through_runners

import tailrace.v1 as tf


def filled(sess, queue, *tuples):
    for operation in [*map(queue.enqueue, tuples), queue.close()]:
        sess.run(operation)
    return queue


def test_each_kind_has_its_order():
    with tf.Session() as sess:
        named = tf.FIFOQueue(3, [tf.int32, tf.string], [[], []], ["n", "s"])
        filled(sess, named, *({"n": n, "s": "x"} for n in range(3)))
        assert named.dequeue_many(2)["n"].shape.as_list() == [2]
        assert drain(sess, named.dequeue_up_to(2)["n"]) == [[0, 1], [2]]
        padding = filled(sess, tf.PaddingFIFOQueue(3, tf.int32, [[None]]), [[1]], [[2, 3]])
        assert drain(sess, padding.dequeue_many(2)) == [[[1, 0], [2, 3]]]
        priority = filled(sess, tf.PriorityQueue(3, [tf.string], [[]]), (2, "b"), (1, "a"))
        assert drain(sess, priority.dequeue()) == [(1, b"a"), (2, b"b")]
        shuffling = filled(sess, tf.RandomShuffleQueue(9, 2, tf.int32, seed=1), *range(6))
        assert drain(sess, shuffling.dequeue()) == [3, 4, 1, 5, 2, 0]
        either = [filled(sess, tf.FIFOQueue(1, tf.int32), n) for n in (4, 5)]
        assert drain(sess, tf.QueueBase.from_list(1, either).dequeue()) == [5]
        with pytest.raises(tf.errors.CancelledError):
            sess.run(either[0].enqueue(1))


def test_producers_count_epochs():
    x, y = tf.train.slice_input_producer([np.arange(5), list("abcde")], num_epochs=2, seed=1)
    batches = tf.train.batch({"x": x, "y": y}, 4, allow_smaller_final_batch=True)
    assert through_runners(batches) == [
        {"x": [2, 4, 0, 3], "y": [b"c", b"e", b"a", b"d"]},
        {"x": [1, 2, 3, 0], "y": [b"b", b"c", b"d", b"a"]},
        {"x": [4, 1], "y": [b"e", b"b"]},
    ]


def test_shuffle_batch_loses_nothing():
    number = tf.train.range_input_producer(50, 1, shuffle=False).dequeue()
    batch = tf.train.shuffle_batch([number], 5, 20, 10, num_threads=3)
    assert batch.shape.as_list() == [5]
    numbers = np.ravel(through_runners(batch)).tolist()
    assert numbers != sorted(numbers) == list(range(50))


def test_batches_pad_filter_and_take_sparse_tensors():
    n = tf.train.range_input_producer(5, 1, shuffle=False).dequeue()
    sparse = tf.SparseTensor([[tf.cast(n, tf.int64)]], [n], [5])
    batch = tf.train.maybe_batch([tf.range(n), sparse], n % 2 > 0, 2, dynamic_pad=True)
    assert through_runners(batch) == [([[0, 0, 0], [0, 1, 2]], [[[0, 1], [1, 3]], [1, 3], [2, 5]])]
    with pytest.raises(ValueError, match="fully defined"):
        tf.train.batch([tf.range(n)], 2)


def test_readers(tmp_path):
    (tmp_path / "a.csv").write_text("head\n1,x\n2,y\n")
    names = tf.train.match_filenames_once(str(tmp_path / "*.csv"))
    key, line = tf.TextLineReader(1).read(tf.train.string_input_producer(names, num_epochs=1))
    whole = tf.WholeFileReader().read(tf.train.string_input_producer(names)).value
    rows = through_runners([key, tf.decode_csv(line, [[0], [""]]), tf.strings.length(whole)])
    assert rows == [
        (f"{tmp_path}/a.csv:{n + 1}".encode(), (n, t), 13) for n, t in ((1, b"x"), (2, b"y"))
    ]


def test_join_raises_what_stopped_a_runner():
    name = tf.train.string_input_producer(["absent"]).dequeue()
    batch = tf.train.batch([tf.read_file(name)], 1)
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        through_runners(batch)


def test_a_stop_frees_runners_that_wait():
    batch = tf.train.batch([tf.constant([1, 2])], 3, capacity=4, enqueue_many=True)
    with tf.Session() as sess:
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(coord=coord)
        assert plain(sess.run(batch)) == [1, 2, 1]
        assert tf.train.start_queue_runners(coord=coord) == []
        coord.request_stop()
        coord.join()
        assert not any(thread.is_alive() for thread in threads)


def test_a_coordinator_names_stragglers():
    coord, release = tf.train.Coordinator(), threading.Event()
    thread = threading.Thread(target=release.wait, name="late")
    thread.start()
    with coord.stop_on_exception():
        raise tf.errors.OutOfRangeError(None, None, "a clean end")
    with pytest.raises(RuntimeError, match="late"):
        coord.join([thread], stop_grace_period_secs=0.01)
    release.set()
