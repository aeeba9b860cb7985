import os

import numpy as np
import pytest

import tailrace
import tailrace.v1 as tf


@pytest.fixture
def model(sess):
    """y = x * w, with w at 3."""
    x, w = tf.placeholder(tf.float32, [None], name="x"), tf.Variable(3.0, name="w")
    sess.run(w.initializer)
    return x, w, tf.multiply(x, w, name="y")


def test_slots_are_named_under_the_variable_scope_and_settings_may_be_tensors(sess, model):
    x, _, y = model
    rate = tf.placeholder(tf.float32)
    with tf.variable_scope("train"):
        step = tf.train.AdamOptimizer(rate, beta1=tf.constant(0.5)).minimize(y)
    names = ["w", "train/beta1_power", "train/beta2_power", "train/w/Adam", "train/w/Adam_1"]
    assert [v.op.name for v in tf.global_variables()] == names
    sess.run(tf.global_variables_initializer())
    step.run({x: [1], rate: 0.5})
    assert sess.run(tf.global_variables()[:2]) == pytest.approx([2.5, 0.25], abs=1e-5)


def test_an_optimizer_may_be_written_in_python(sess):
    class Summing(tf.train.Optimizer):
        def _create_slots(self, var_list):
            for v in var_list:
                self._zeros_slot(v, "sum", self._name)

        def _apply_dense(self, grad, var):
            return var.assign_sub(self.get_slot(var, "sum").assign_add(grad))

    w = tf.Variable(10.0, constraint=lambda value: tf.maximum(value, 5))
    step = Summing(False, "Summing").minimize(w * 1, tf.train.get_or_create_global_step())
    sess.run(tf.global_variables_initializer())
    assert [(step.run(), w.eval())[1] for _ in range(3)] == [9, 7, 5]
    assert tf.train.global_step(sess, tf.train.get_global_step()) == 3


def test_the_average_of_a_tensor_can_be_debiased(sess):
    x = tf.constant(8.0)
    averages = [tf.train.ExponentialMovingAverage(0.5, zero_debias=each) for each in (False, True)]
    updates = [each.apply([x]) for each in averages]
    sess.run(tf.global_variables_initializer())
    sess.run(updates)
    assert sess.run([each.average(x) for each in averages]) == [4, 8]


def test_a_saver_deletes_only_its_own_checkpoints(sess, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier = tf.train.Saver().save(sess, "m", 0)
    saver = tf.train.Saver(max_to_keep=1)
    paths = [earlier] + [saver.save(sess, "m", step) for step in (1, 2)]
    assert list(map(tf.train.checkpoint_exists, paths)) == [True, False, True]
    assert tf.train.get_checkpoint_state(".").model_checkpoint_path == "./m-2"


def test_init_from_checkpoint(sess, model, tmp_path):
    tf.train.Saver().save(sess, tmp_path / "m")
    with tf.Session(graph=tf.Graph()):
        w = tf.get_variable("new/w", [])
        tf.train.init_from_checkpoint(tmp_path, {"/": "new/"})
        tf.global_variables_initializer().run()
        assert w.eval() == 3
        with pytest.raises(ValueError, match="absent is not found"):
            tf.train.init_from_checkpoint(tmp_path, {"absent": w})


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_frozen_graph_loads_as_a_model(sess, tmp_path, use_resource):
    w = tf.Variable([1.0, 2.0], use_resource=use_resource)
    x = tf.placeholder(tf.float32, [None], name="x")
    tf.identity(tf.map_fn(lambda each: each * w[1], x), "y")
    sess.run(w.initializer)
    frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
    for as_text in (False, True):
        model = tailrace.load(tf.train.write_graph(frozen, tmp_path, "m.pb", as_text))
        assert model.run({"x": [3]}, "y")["y"].tolist() == [6]


def test_a_built_saved_model_loads_both_ways(sess, model, tmp_path):
    x, _, y = model
    saved = tf.saved_model
    builder = saved.builder.SavedModelBuilder(tmp_path / "m")
    signature = saved.signature_def_utils.predict_signature_def({"in": x}, {"out": y})
    builder.add_meta_graph_and_variables(sess, [saved.tag_constants.SERVING], {"f": signature})
    builder.add_meta_graph(["other"])
    builder.save()
    with pytest.raises(AssertionError, match="already exists"):
        saved.Builder(tmp_path / "m")
    with tf.Session(graph=tf.Graph()) as other:
        saved.loader.load(other, ["other"], tmp_path / "m", import_scope="old")
        assert other.run("old/w:0") == 3

    loaded = tailrace.load(tmp_path / "m")
    assert "f(in: float32[?]) -> (out: float32[?])" in repr(loaded)
    for result in (loaded([2]), loaded({"in": np.array([2])}), loaded(**{"in": [2]})):
        assert result["out"].tolist() == [6]
    assert loaded.graph.find_variable("w").shape == []
    with pytest.raises(tailrace.errors.InvalidArgumentError, match=r"'in' takes float32\[\?\]"):
        loaded([[2]])
    with pytest.raises(tailrace.errors.NotFoundError, match="inputs are 'in'"):
        loaded(other=1)


def test_summaries_reach_the_event_file(sess, tmp_path):
    with tf.name_scope("scope"):
        tf.summary.scalar("a loss", 2.0)
    summary = tf.summary.merge_all().eval()
    assert [(v.tag, v.simple_value) for v in tf.Summary.FromString(summary).value] == [
        ("scope/a_loss", 2)
    ]
    with tf.summary.FileWriter(tmp_path, sess.graph) as writer:
        writer.add_summary(summary, np.int64(1))
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="mine", simple_value=1)]))
    (name,) = os.listdir(tmp_path)
    assert all(
        each in (tmp_path / name).read_bytes() for each in (summary, b"mine", b"ScalarSummary")
    )


def test_a_checkpoint_is_one_however_it_is_spelled(sess, model, tmp_path):
    saver = tf.train.Saver(max_to_keep=1)
    saver.save(sess, tmp_path / "m")
    assert tf.train.checkpoint_exists(saver.save(sess, f"{tmp_path}/./m"))


def test_a_meta_graph_may_be_imported_over_the_model_that_wrote_it(sess, model, tmp_path):
    w, saver = model[1], tf.train.Saver()
    path = saver.save(sess, tmp_path / "m")
    for restore in (
        lambda: tf.train.import_meta_graph(path + ".meta").restore(sess, path),
        lambda: sess.run("save/restore_all", {"save/Const:0": path}),
        lambda: tf.train.Saver(saver_def=saver.saver_def).restore(sess, path),
    ):
        w.load(0)
        restore()
        assert tf.global_variables() == [w] and w.eval() == 3


def test_a_saver_goes_on_after_a_variable_is_removed(sess, model, tmp_path):
    other = tf.Variable(0, name="other")
    saver = tf.train.Saver()
    sess.graph.remove(other)
    assert tailrace.load(saver.save(sess, tmp_path / "m") + ".meta")(x=[2])["y"] == [6]


def test_a_python_optimizer_gets_each_row_once(sess):
    class Setting(tf.train.Optimizer):
        def _apply_sparse(self, grad, var):
            return tf.scatter_update(var, grad.indices, grad.values)

    w = tf.Variable([0.0, 0.0])
    sess.run(w.initializer)
    sess.run(Setting(False, "Setting").minimize(tf.gather(w, [1, 1]), var_list={"w": w}))
    assert w.eval().tolist() == [0, 2]
