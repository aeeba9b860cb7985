import gc
import threading
import warnings

import numpy as np
import pytest

import tailrace.v1 as tf


def resident_megabytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * 4096 / 2**20


def test_assign_changes_a_variable_and_add_does_not(sess):
    v = tf.get_variable("v1", [2], initializer=tf.zeros_initializer)
    step, total = v.assign(v + 1), v + 1
    sess.run(v.initializer)
    assert [total.eval().tolist(), v.eval().tolist()] == [[1, 1], [0, 0]]
    assert [step.eval().tolist() for _ in range(2)] == [[1, 1], [2, 2]]
    assert (v.dtype.name, v.read_value().dtype.name) == ("float32_ref", "float32")
    with pytest.raises(AttributeError, match=r"Only a Variable.*v\.assign\(v \+ 1\)"):
        total.assign(1)


def test_find_variable_finds_those_made_in_any_way():
    plain, shared = tf.Variable(1.0, name="w"), tf.get_variable("s/w", [])
    graph = tf.get_default_graph()
    assert graph.find_variable("w") is plain and graph.find_variable("s/w:0") is shared
    assert graph.find_variable("absent") is None
    with tf.Graph().as_default() as other:
        tf.import_graph_def(graph.as_graph_def(), name="")
        assert other.find_variable("w").initializer.name == "w/Assign"


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_removed_variable_can_be_made_again_with_another_shape(sess, use_resource):
    graph = sess.graph
    old = tf.get_variable("v", initializer=np.ones((4, 2)), use_resource=use_resource)
    user = old * 2
    tf.add_to_collection("mine", user)
    sess.run(tf.global_variables_initializer())
    with pytest.raises(ValueError, match="still in use"):
        graph.remove(old)
    graph.remove(old, with_users=True)
    assert tf.global_variables() == tf.get_collection("mine") == []
    new = tf.get_variable("v", initializer=np.zeros(3), use_resource=use_resource)
    assert new.name == "v:0" and sess.run(tf.report_uninitialized_variables()) == [b"v"]
    sess.run(new.initializer)
    assert new.eval().tolist() == [0, 0, 0]
    with pytest.raises(tf.errors.FailedPreconditionError, match="removed"):
        sess.run(user)


def test_dropped_graphs_give_their_memory_back_with_no_help():
    def build_and_drop():
        v = tf.get_variable("big", initializer=np.ones(2**24, np.float32))
        with tf.Session() as session:
            session.run(v.initializer)

    gc.disable()
    try:
        before = resident_megabytes()
        for _ in range(4):
            build_and_drop()
            tf.reset_default_graph()
        assert resident_megabytes() - before < 32
    finally:
        gc.enable()


def test_reset_inside_as_default_says_what_to_do():
    with tf.Graph().as_default(), pytest.raises(AssertionError, match=r"tf\.Graph\(\)"):
        tf.reset_default_graph()


def test_an_interactive_session_may_close_out_of_turn():
    first = tf.InteractiveSession(graph=tf.Graph())
    with tf.Session(graph=tf.Graph()) as second:
        first.close()
        assert tf.get_default_session() is second and tf.get_default_graph() is second.graph
    assert tf.get_default_session() is None


def test_scopes_belong_to_the_thread():
    graph, names = tf.get_default_graph(), []

    def build():
        with graph.as_default():
            names.append(tf.get_variable("v", []).name + tf.constant(0).name)

    with tf.variable_scope("main"):
        thread = threading.Thread(target=build)
        thread.start()
        thread.join()
    assert names == ["v:0Const:0"]


def test_threads_may_build_while_another_is_inside_a_cond():
    graph, x = tf.get_default_graph(), tf.constant(1.0)

    def build():
        with graph.as_default():
            for _ in range(200):
                tf.cond(x > 0, lambda: sum([x] * 5), lambda: x)

    threads = [threading.Thread(target=build) for _ in range(3)]
    [each.start() for each in threads]
    [each.join() for each in threads]
    assert sum(op.type == "Merge" for op in graph.get_operations()) == 600


def test_building_in_the_loop_draws_one_warning_that_names_the_line(sess):
    v = tf.Variable(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for i in range(50):
            step = v.assign(i)
            sess.run(step)
    ((file, line, _),) = step.op.traceback
    assert [(each.filename, each.lineno) for each in caught] == [
        (__file__, line)
    ] and file == __file__


def test_templates_make_their_variables_once():
    scaled = tf.make_template("scaled", lambda x: x * tf.get_variable("w", []))
    scaled(1.0), scaled(2.0)
    assert [v.name for v in tf.global_variables()] == ["scaled/w:0"]


def test_default_names_start_again_when_a_scope_is_opened_again():
    def layer():
        with tf.variable_scope(None, "layer"):
            return tf.get_variable("w", []).op.name

    for reuse in (False, True):
        with tf.variable_scope("net", reuse=reuse):
            assert [layer(), layer()] == ["net/layer/w", "net/layer_1/w"]


def test_devices_merge():
    with tf.device("/job:ps"), tf.device("/gpu:1"):
        x = tf.constant(1)
    assert x.device == "/job:ps/device:GPU:1" and tf.Session().run(x) == 1


def test_shapes_follow_the_version_that_the_script_was_written_for():
    x = tf.placeholder(tf.float32, [None, 3])
    assert (x.shape[0].value, x.shape[1] * 2, str(x.shape)) == (None, 6, "(?, 3)")
    tf.enable_v2_tensorshape()
    assert (x.shape[0], type(x.shape[1]), str(x.shape)) == (None, int, "(None, 3)")


def test_an_absent_name_points_to_the_manual():
    for find in (lambda: tf.estimator, lambda: tf.train.Unheard, lambda: tf.raw_ops.Unheard):
        with pytest.raises(AttributeError, match=r"no tf\.\S*(estimator|Unheard).*docs/python.md"):
            find()
