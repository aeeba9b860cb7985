import subprocess
import sys
from pathlib import Path

import pytest

import tailrace
import tailrace.v1 as tf


def run(tmp_path, source, *arguments):
    (tmp_path / "script.py").write_text(source)
    command = [sys.executable, "-m", "tailrace", tmp_path / "script.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_script_gets_tailrace_for_tensorflow(tmp_path):
    (tmp_path / "beside.py").write_text("import tensorflow.compat.v1 as tf\none = tf.ones([])")
    source = """
import sys, beside, tensorflow as tf
from tensorflow.python.framework import ops, tensor_util
from tensorflow.python.ops import gen_math_ops
from tensorflow.core.framework.graph_pb2 import GraphDef
assert __name__ == "__main__" and ops.get_default_graph() is beside.one.graph
total = gen_math_ops.add_v2(beside.one, 2)
print(tf.Session().run(total), tensor_util.constant_value(beside.one), sys.argv[1:])
import tensorflow.contrib.tpu
"""
    result = run(tmp_path, source, "--help")
    assert result.stdout == "3.0 1.0 ['--help']\n" and result.returncode == 1
    assert "ImportError: Tailrace has no tensorflow.contrib" in result.stderr


def test_daemon_threads_that_are_still_running_do_not_spoil_the_exit(tmp_path):
    source = """
import threading, time, tensorflow as tf
session, ops = tf.Session(), [tf.random_normal([9]), tf.py_func(lambda: time.sleep(0.001), [], [])]
def work(op):
    while True: session.run(op)
for op in ops: threading.Thread(target=work, args=[op], daemon=True).start()
time.sleep(0.05)
"""
    result = run(tmp_path, source)
    assert (result.returncode, result.stderr) == (0, "")


def test_only_messages_need_protobuf(tmp_path):
    source = f"""
import sys
sys.modules["google"] = None
import tensorflow as tf
with tf.Session() as sess:
    x, w = tf.placeholder(tf.float32), tf.Variable(1.0)
    sess.run(w.initializer)
    tf.summary.FileWriter("{tmp_path}", sess.graph)
    tf.train.Saver().save(sess, "{tmp_path}/m")
    tf.saved_model.simple_save(sess, "{tmp_path}/saved", {{"x": x}}, {{"y": x * w}})
tf.GraphDef
"""
    assert run(tmp_path, source).stderr.endswith("pip install protobuf\n")
    assert tailrace.load(tmp_path / "saved")(2) == {"y": 2}


def test_a_plugin_gives_functions(sess):
    (plugin,) = Path(tailrace._native.__file__).parents[2].glob("lib/libscale_plugin.so")
    assert tf.load_op_library(plugin).scale([3, 4], factor=3).eval().tolist() == [9, 12]
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        tf.load_op_library("absent.so")


def test_spawned_children_get_tailrace_too(tmp_path):
    source = """
import multiprocessing, tensorflow as tf
def work(x): return int(tf.Session().run(tf.square(x)))
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool: print(pool.map(work, [3]))
"""
    assert run(tmp_path, source).stdout == "[9]\n"
