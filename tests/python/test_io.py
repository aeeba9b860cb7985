import gzip

import numpy as np
import pytest
from pipelines import elements, through_runners, value_of

import tailrace.v1 as tf
from tailrace.v1.examples.tutorials.mnist import input_data


def ints(*values):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def example(**features):
    return tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_records_come_back_through_every_reader(tmp_path, compression):
    path, records = str(tmp_path / "r"), [b"one", b"", b"\0" * 300_000]
    options = tf.python_io.TFRecordOptions(compression)
    with tf.python_io.TFRecordWriter(path, options) as writer:
        for record in records:
            writer.write(record)
    assert list(tf.python_io.tf_record_iterator(path, options)) == records
    assert elements(tf.data.TFRecordDataset(path, compression)) == records
    names = tf.train.string_input_producer([path], num_epochs=1)
    assert through_runners(tf.TFRecordReader(options=options).read(names)[1]) == records


def test_a_writer_that_is_not_closed_loses_nothing(tmp_path):
    path = tmp_path / "r"
    writer = tf.io.TFRecordWriter(str(path))
    writer.write("a")
    writer.flush()
    assert list(tf.io.tf_record_iterator(str(path))) == [b"a"]
    writer.write("b")
    del writer
    assert list(tf.io.tf_record_iterator(str(path))) == [b"a", b"b"]
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(tf.errors.DataLossError):
        list(tf.io.tf_record_iterator(str(path)))


def test_examples():
    batch = [example(a=ints(1, 2), v=ints(7, 8), i=ints(3, 0)), example(v=ints(9), i=ints(1))]
    features = {
        "a": tf.FixedLenFeature([2], tf.int64, [5, 6]),
        "i": tf.VarLenFeature(tf.int64),
        "s": tf.SparseFeature("i", "v", tf.int64, 4),
    }
    assert value_of(tf.parse_example(batch, features)) == {
        "a": [[1, 2], [5, 6]],
        "i": [[[0, 0], [0, 1], [1, 0]], [3, 0, 1], [2, 2]],
        "s": [[[0, 0], [0, 3], [1, 1]], [8, 7, 9], [2, 4]],
    }
    single = tf.parse_single_example(batch[1], features)
    assert single["a"].shape.as_list() == [2]
    assert value_of(single) == {"a": [5, 6], "i": [[[0]], [1], [1]], "s": [[[1]], [9], [4]]}
    padded = {"v": tf.FixedLenSequenceFeature([], tf.int64, True, -1)}
    assert value_of(tf.parse_example(batch, padded)) == {"v": [[7, 8], [9, -1]]}
    with pytest.raises(tf.errors.InvalidArgumentError, match="no default"):
        value_of(tf.parse_example(batch, {"a": tf.FixedLenFeature([2], tf.int64)}))


def test_sequence_examples():
    message = tf.train.SequenceExample()
    message.context.feature["n"].int64_list.value.append(2)
    message.feature_lists.feature_list["d"].feature.extend([ints(1), ints(2)])
    message.feature_lists.feature_list["s"].feature.extend([ints(), ints(3, 4)])
    lists = {"d": tf.FixedLenSequenceFeature([], tf.int64), "s": tf.VarLenFeature(tf.int64)}
    context = {"n": tf.FixedLenFeature([], tf.int64)}
    parsed = tf.parse_single_sequence_example(message.SerializeToString(), context, lists)
    assert value_of(parsed) == ({"n": 2}, {"d": [1, 2], "s": [[[1, 0], [1, 1]], [3, 4], [2, 2]]})


def test_strings():
    words = tf.string_split(["a b", " c"])
    assert value_of(words) == [[[0, 0], [0, 1], [1, 0]], [b"a", b"b", b"c"], [2, 2]]
    assert value_of(tf.string_split(["ab"], delimiter="").values) == [b"a", b"b"]
    assert value_of(tf.strings.split(["a,,b,c"], ",", 2).values) == [b"a", b"", b"b,c"]
    assert value_of(tf.reduce_join([["a", "b"], ["c", "d"]], 1, separator="-")) == [b"a-b", b"c-d"]
    assert value_of(tf.string_join([tf.as_string(12), tf.substr("xyz", 1, 2)])) == b"12yz"
    assert value_of(tf.strings.format("<{}>", tf.range(3))) == b"<[0 1 2]>"
    assert value_of(tf.string_to_number(tf.regex_replace("1_5", "_", "."))) == 1.5
    assert value_of(tf.decode_raw(b"\1\0\2\0", tf.int16)) == [1, 2]


def test_tables(tmp_path):
    (tmp_path / "words").write_text("a\nb\n")
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(
        str(tmp_path / "words"), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    vocabulary = tf.lookup.StaticVocabularyTable(lines, 50)
    assert value_of(vocabulary.lookup(tf.constant(["b", "y", "z"]))) == [1, 7, 39]
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), -1)
    words = tf.data.Dataset.from_tensors(["a", "q"])
    assert words.map(table.lookup).output_shapes.as_list() == [2]
    assert elements(words.map(table.lookup)) == [[7, -1]]
    mutable = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, [0, 0])
    with tf.control_dependencies([mutable.insert(tf.constant(["a"]), tf.constant([[1, 2]]))]):
        assert value_of(mutable.lookup(tf.constant(["a", "b"]))) == [[1, 2], [0, 0]]


def test_contrib_vocabularies(tmp_path):
    (tmp_path / "words").write_text("a\nb\n")
    ids = tf.contrib.lookup.index_table_from_file(tmp_path / "words", num_oov_buckets=1)
    words = tf.contrib.lookup.index_to_string_table_from_tensor(["A", "B"])
    assert value_of(words.lookup(ids.lookup(tf.constant(["b", "z"])))) == [b"B", b"UNK"]
    numbers = tf.contrib.lookup.index_table_from_tensor([30, 20], dtype=tf.int32)
    assert value_of(numbers.lookup(tf.constant([20, 5]))) == [1, -1]


def test_gfile(tmp_path):
    folder = f"{tmp_path}/a/b"
    tf.gfile.MakeDirs(folder)
    with tf.gfile.GFile(f"{folder}/t", "w") as file:
        file.write("é\r\n")
        file.write(b"x")
    assert list(tf.gfile.Open(f"{folder}/t")) == ["é\n", "x"]
    assert tf.gfile.FastGFile(f"{folder}/t", "rb").read() == "é\r\nx".encode()
    tf.gfile.Copy(f"{folder}/t", f"{folder}/u")
    with pytest.raises(tf.errors.AlreadyExistsError):
        tf.gfile.Rename(f"{folder}/t", f"{folder}/u")
    assert sorted(tf.gfile.Glob(f"{tmp_path}/*/b/*")) == [f"{folder}/t", f"{folder}/u"]
    assert tf.io.gfile.stat(f"{folder}/u").length == 5
    tf.gfile.DeleteRecursively(f"{tmp_path}/a")
    assert not tf.gfile.Exists(folder)
    with pytest.raises(tf.errors.NotFoundError, match="a/b/t"):
        tf.gfile.GFile(f"{folder}/t").read()


def test_mnist(tmp_path):
    def idx(array):
        dims = b"".join(dim.to_bytes(4, "big") for dim in array.shape)
        return bytes([0, 0, 8, array.ndim]) + dims + array.astype(np.uint8).tobytes()

    labels = np.arange(6)
    images = idx(np.broadcast_to(51 * labels[:, None, None], (6, 28, 28)))
    mirror, folder = tmp_path / "mirror", tmp_path / "data"
    mirror.mkdir()
    folder.mkdir()
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    (folder / "train-labels-idx1-ubyte").write_bytes(idx(labels))
    (folder / "t10k-images.idx3-ubyte").write_bytes(images)
    (mirror / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(labels)))

    def read():
        return input_data.read_data_sets(
            folder, one_hot=True, validation_size=1, source_url=f"{mirror.as_uri()}/"
        )

    mnist = read()
    assert [part.images.shape for part in mnist] == [(5, 784), (1, 784), (6, 784)]
    batches = [mnist.train.next_batch(2) for _ in range(5)]
    pixels, hot = map(np.concatenate, zip(*batches, strict=True))
    np.testing.assert_allclose(pixels[:, 0], hot.argmax(1) / 5, rtol=1e-6)
    assert sorted(hot.argmax(1)[:5]) == sorted(hot.argmax(1)[5:]) == [1, 2, 3, 4, 5]
    assert mnist.train.epochs_completed == 1
    (folder / "train-labels-idx1-ubyte").write_bytes(idx(labels)[:-1])
    with pytest.raises(ValueError, match="train-labels"):
        read()
