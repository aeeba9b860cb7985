"""tf.flags, tf.app, tf.logging and tf.test."""

import sys

import numpy as np
import pytest

import tailrace.v1 as tf


@pytest.fixture
def flags():
    tf.flags.DEFINE_integer("steps", 3, "How many.", lower_bound=1)
    tf.flags.DEFINE_float("rate", 1, "How fast.")
    tf.flags.DEFINE_bool("train", True, "Whether.")
    tf.flags.DEFINE_list("sizes", "1, 2", "Widths.")
    tf.flags.DEFINE_enum("cell", "gru", ["gru", "lstm"], "Kind.")
    tf.flags.DEFINE_multi_integer("skip", [9], "Layers.")
    tf.flags.DEFINE_string(flag_name="out", default_value=None, docstring="Where.")
    yield tf.flags.FLAGS
    tf.flags.FLAGS.remove_flag_values(tf.flags.FLAGS)
    tf.flags.FLAGS.unparse_flags()


def test_the_first_read_parses_the_command_line(flags, monkeypatch):
    line = "x --steps 7 -rate=0.5 --notrain --skip=1 --skip=2 --unknown file"
    monkeypatch.setattr(sys, "argv", line.split())
    assert flags.steps == 7
    flags.cell = "lstm"
    assert flags.flag_values_dict() == {
        "steps": 7,
        "rate": 0.5,
        "train": False,
        "sizes": ["1", "2"],
        "cell": "lstm",
        "skip": [1, 2],
        "out": None,
    }
    assert getattr(flags, "__flags")["steps"].default == 3


@pytest.mark.parametrize(
    "argument", ["--steps=0", "--steps=x", "--steps", "--cell=rnn", "--train=maybe", "--other"]
)
def test_a_bad_flag_is_named(flags, argument):
    with pytest.raises(tf.flags.Error, match=argument.lstrip("-")):
        flags(["x", argument])


def test_run_passes_on_the_other_arguments(flags, capsys):
    tf.flags.mark_flag_as_required("out")
    with pytest.raises(SystemExit, match="--out must have a value"):
        tf.app.run(print, ["x"])
    with pytest.raises(SystemExit, match="x file --y"):
        tf.app.run(" ".join, ["x", "file", "--out=a", "--y"])
    with pytest.raises(SystemExit):
        tf.app.run(print, ["x", "--help"])
    assert "--[no]train: Whether.\n    (default: True)" in capsys.readouterr().out


def test_logging(caplog):
    tf.logging.set_verbosity(tf.logging.INFO)
    for i in range(5):
        tf.logging.log_every_n(tf.logging.INFO, "step %d", 2, i)
        tf.logging.debug("hidden")
    assert caplog.messages == ["step 0", "step 2", "step 4"]
    assert tf.get_logger().name == "tensorflow"


class TestTheTestCase(tf.test.TestCase):
    def test_sessions_are_cached(self):
        v = tf.Variable([1.0, 2.0])
        with self.test_session():
            v.initializer.run()
        self.assertAllClose({"a": v * 2}, {"a": [2, 4]})
        self.assertAllEqual(tf.constant(["a"]), ["a"])
        self.assertNotAllClose(v, [1, 2.1])
        self.assertNotAllEqual([1, 1], 1)
        self.assertAllInRange(v, 1, 2)

    def test_gradient_check(self):
        x = tf.placeholder(tf.float64, [2])
        with self.cached_session():
            derived, _ = tf.test.compute_gradient(x, [2], x * x, [2], np.array([1.0, 3.0]))
            self.assertAllClose(derived, [[2, 0], [0, 6]])
            self.assertNear(tf.test.compute_gradient_error(x, [2], tf.sin(x), [2]), 0, 1e-6)
            wrong = x + tf.stop_gradient(x)
            self.assertNear(tf.test.compute_gradient_error(x, [2], wrong, [2]), 1, 1e-6)


def test_the_projector_is_told_of_embeddings(tmp_path):
    projector = tf.contrib.tensorboard.plugins.projector
    config = projector.ProjectorConfig()
    config.embeddings.add(tensor_name="words:0").sprite.single_image_dim.extend([28, 14])
    config.embeddings.add().metadata_path = 'é".tsv'
    projector.visualize_embeddings(tf.summary.FileWriter(tmp_path), config)
    assert (tmp_path / "projector_config.pbtxt").read_text("utf-8") == (
        'embeddings {\ntensor_name: "words:0"\n'
        "sprite {\nsingle_image_dim: 28\nsingle_image_dim: 14\n}\n}\n"
        'embeddings {\nmetadata_path: "é\\".tsv"\n}\n'
    )
