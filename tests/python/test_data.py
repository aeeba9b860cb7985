import collections
import gzip

import numpy as np
import pytest
from pipelines import drain, elements, plain, value_of

import tailrace.v1 as tf

Dataset = tf.data.Dataset
experimental = tf.data.experimental


def test_structures_survive_map_and_batch():
    Pair = collections.namedtuple("Pair", "a b")
    source = Dataset.from_tensor_slices(
        ({"y": [1, 2, 3], "x": [[1.0], [2.0], [3.0]]}, ["p", "q", "r"])
    )
    dataset = source.map(lambda row, label: Pair(row["y"] * 2, {"l": label})).batch(2)
    assert dataset.output_types == Pair(tf.int32, {"l": tf.string})
    assert dataset.output_shapes.a.as_list() == [None]
    assert source.batch(2, drop_remainder=True).output_shapes[0]["x"].as_list() == [2, 1]
    assert elements(dataset) == [([2, 4], {"l": [b"p", b"q"]}), ([6], {"l": [b"r"]})]
    assert elements(dataset.map(lambda pair: [pair.a, 7])) == [([2, 4], 7), ([6], 7)]
    with pytest.raises(ValueError, match="ompatible"):
        Dataset.from_tensor_slices(([1, 2], [1, 2, 3]))


def test_functions_capture_from_every_level():
    offset = tf.placeholder(tf.int64, [])
    shape = tf.constant([1, 1])
    scale = tf.Variable(np.int64(10), use_resource=True)
    dataset = Dataset.range(1, 3).flat_map(
        lambda n: Dataset.range(n).map(lambda i: tf.reshape(i * scale + n + offset, shape))
    )
    assert dataset.output_shapes.as_list() == [1, 1]
    iterator = dataset.make_initializable_iterator()
    element = iterator.get_next()
    with tf.Session() as sess:
        with pytest.raises(tf.errors.FailedPreconditionError):
            sess.run(element)
        sess.run(scale.initializer)
        sess.run(iterator.initializer, {offset: 100})
        sess.run(scale.assign(20))
        assert drain(sess, element) == [[[101]], [[102]], [[122]]]
    with pytest.raises(ValueError, match="make_initializable_iterator"):
        dataset.make_one_shot_iterator()


def test_functions_branch_loop_and_call_python():
    def function(n):
        total = tf.while_loop(lambda i, _: i < n, lambda i, s: (i + 1, s + i), [n * 0, n * 0])[1]
        signed = tf.cond(tf.equal(n % 2, 0), lambda: total, lambda: -total)
        return tf.py_func(lambda x: x * 10, [signed], tf.int64)

    element = Dataset.range(5).map(function).make_one_shot_iterator().get_next()
    with tf.Session() as sess:
        assert drain(sess, element) == [0, 0, 10, -30, 60]


def test_a_fed_array_is_kept_for_the_whole_pass():
    rows = tf.placeholder(tf.float32, [None, 2000])
    iterator = Dataset.from_tensor_slices(rows).make_initializable_iterator()
    with tf.Session() as sess:
        sess.run(iterator.initializer, {rows: np.arange(6000).reshape(3, 2000)})
        assert drain(sess, iterator.get_next()[0]) == [0, 2000, 4000]


def test_iterators_that_change_their_dataset():
    shared = tf.data.Iterator.from_structure(tf.int64, tf.TensorShape([]))
    handle = tf.placeholder(tf.string, [])
    chosen = tf.data.Iterator.from_string_handle(handle, tf.int64).get_next()
    once = Dataset.range(7, 9).make_one_shot_iterator()
    optional = experimental.get_next_as_optional(shared)
    with tf.Session() as sess:
        for count in (2, 3):
            sess.run(shared.make_initializer(Dataset.range(count)))
            assert drain(sess, chosen, {handle: sess.run(shared.string_handle())}) == list(
                range(count)
            )
        assert drain(sess, chosen, {handle: sess.run(once.string_handle())}) == [7, 8]
        assert not sess.run(optional.has_value())
    with pytest.raises(TypeError):
        shared.make_initializer(Dataset.from_tensors(1.0))


def test_generators_start_anew_and_are_let_go():
    closed = []

    def generate(stop):
        try:
            for n in range(stop):
                yield {"n": n, "row": [n] * n}, "x"
        finally:
            closed.append(stop)

    types = {"n": tf.int32, "row": tf.float32}, tf.string
    dataset = Dataset.from_generator(generate, types, ({"n": [], "row": [None]}, []), args=[9])
    first, second = ({"n": 0, "row": []}, b"x"), ({"n": 1, "row": [1.0]}, b"x")
    assert elements(dataset.take(2).repeat(2)) == [first, second] * 2
    assert closed == [9, 9]
    assert elements(Dataset.from_generator(lambda: [[1, 2], [3]], tf.int32)) == [[1, 2], [3]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="shape"):
        elements(Dataset.from_generator(lambda: [[1, 2]], tf.int32, [3]))


def test_seeded_orders_are_tensorflows():
    assert elements(Dataset.range(5).shuffle(3, seed=2).batch(5).repeat(2)) == [
        [2, 3, 4, 0, 1],
        [0, 2, 1, 4, 3],
    ]
    tf.set_random_seed(4)
    element = Dataset.range(5).shuffle(9).repeat(2).batch(10).make_one_shot_iterator().get_next()
    assert value_of(element) == [4, 2, 1, 0, 3, 2, 0, 1, 4, 3]
    assert elements(
        Dataset.range(5).shuffle(9, reshuffle_each_iteration=False).batch(5).repeat(2)
    ) == [[1, 0, 4, 3, 2], [1, 0, 4, 3, 2]]
    mixed = experimental.sample_from_datasets(
        [Dataset.range(3), Dataset.range(7, 10)], [0.7, 0.3], seed=2
    )
    assert elements(mixed) == [7, 0, 1, 2, 8, 9]


def test_seeded_ops_of_a_function_restart_with_the_iterator():
    tf.set_random_seed(1)
    dataset = Dataset.range(2).map(lambda _: tf.random_uniform([], 0, 1000, tf.int32)).repeat(2)
    iterator = dataset.make_initializable_iterator()
    element, passes = iterator.get_next(), []
    with tf.Session() as sess:
        for _ in range(2):
            sess.run(iterator.initializer)
            passes.append(drain(sess, element))
    assert passes == [[32, 503, 326, 276], [32, 503, 326, 276]]


def test_padding_and_buckets():
    rows = Dataset.from_tensor_slices([1, 4, 2, 5, 3]).map(lambda n: tf.fill([n], n))
    padded = Dataset.zip((rows, Dataset.range(3))).padded_batch(3, ([None], []), (-1, np.int64(0)))
    assert elements(padded) == [([[1, -1, -1, -1], [4, 4, 4, 4], [2, 2, -1, -1]], [0, 1, 2])]
    assert rows.padded_batch(2, [5], drop_remainder=True).output_shapes.as_list() == [2, 5]
    buckets = experimental.bucket_by_sequence_length(tf.size, [3, 7], [2, 2, 2])
    assert elements(rows.apply(buckets)) == [
        [[1, 0], [2, 2]],
        [[4, 4, 4, 4, 0], [5] * 5],
        [[3, 3, 3]],
    ]
    buckets = experimental.bucket_by_sequence_length(
        tf.size, [4, 7], [3, 1, 1], pad_to_bucket_boundary=True
    )
    assert elements(rows.take(2).apply(buckets)) == [[[4, 4, 4, 4, 0, 0]], [[1, 0, 0]]]


def test_sparse_elements():
    whole = tf.SparseTensor([[0, 1], [2, 0], [2, 2]], [5, 6, 7], [3, 4])
    rows = Dataset.from_tensor_slices(whole)
    assert rows.output_classes is tf.SparseTensor
    assert elements(rows) == [[[[1]], [5], [4]], [[], [], [4]], [[[0], [2]], [6, 7], [4]]]
    assert elements(rows.batch(3)) == [value_of(whole)]
    assert elements(rows.batch(2).unbatch()) == elements(rows)


def test_windows_scans_and_reductions():
    pairs = Dataset.range(5).enumerate(10).window(2, 2)
    batches = pairs.flat_map(lambda i, x: Dataset.zip((i.batch(2), x.batch(2))))
    assert elements(batches) == [([10, 11], [0, 1]), ([12, 13], [2, 3]), ([14], [4])]
    growing = Dataset.range(3).apply(
        experimental.scan(np.int64([9]), lambda s, x: (tf.concat([s, [x]], 0), s))
    )
    assert elements(growing) == [[9], [9, 0], [9, 0, 1]]
    assert value_of(Dataset.range(5).reduce(np.int64(0), lambda a, b: a + b)) == 10
    assert elements(experimental.Counter(3, 2).take(3)) == [3, 5, 7]
    assert value_of(experimental.cardinality(Dataset.range(7).batch(2))) == 4
    cycle = Dataset.range(3).interleave(lambda n: Dataset.from_tensors(n).repeat(3), 2, 2)
    assert elements(cycle.filter(lambda n: n < 2).skip(1).prefetch(1)) == [0, 1, 1, 0, 1]


def test_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"n,t\n1,{name}\n,z\n")
    (tmp_path / "c.gz").write_bytes(gzip.compress(b"abcdef"))
    files = Dataset.list_files(str(tmp_path / "*.csv"), shuffle=False)
    lines = files.apply(
        experimental.parallel_interleave(lambda f: tf.data.TextLineDataset(f).skip(1), 2)
    )
    assert elements(lines) == [b"1,a", b"1,b", b",z", b",z"]
    assert elements(tf.data.TextLineDataset(files).shard(3, 1)) == [b"1,a", b"1,b"]
    table = experimental.CsvDataset(str(tmp_path / "a.csv"), [[7], tf.string], header=True)
    assert elements(table) == [(1, b"a"), (7, b"z")]
    records = tf.data.FixedLengthRecordDataset(
        [str(tmp_path / "c.gz")], 2, 2, compression_type="GZIP"
    )
    assert elements(records) == [b"cd", b"ef"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="No files matched"):
        elements(Dataset.list_files(str(tmp_path / "*.absent")))


def test_eager_iteration():
    with tf._core.scopes.eager_mode():
        tf.set_random_seed(7)
        shift = tf.constant(np.arange(100))
        dataset = Dataset.range(4).map(lambda n: {"n": shift[n] + 1}).shuffle(4, seed=3).batch(4)
        assert len(Dataset.range(5).batch(2)) == 3
        assert [batch["n"].numpy().tolist() for _ in range(2) for batch in dataset] == [
            [4, 2, 1, 3],
            [1, 3, 4, 2],
        ]
        generated = Dataset.from_generator(lambda: iter("ab"), tf.string)
        assert plain(list(generated.as_numpy_iterator())) == (b"a", b"b")
