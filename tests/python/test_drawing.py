import shutil
from xml.etree import ElementTree

import pytest

import tailrace.v1 as tf


@pytest.fixture
def graph():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, (None, 3), "x")
        with tf.name_scope("hidden"):
            hidden = tf.tanh(tf.matmul(x, tf.Variable(tf.ones((3, 4)))))
        tf.negative(hidden, "y")
    return graph


def test_depth_folds_scopes(graph):
    assert "subgraph" in graph.to_dot(2)
    assert "subgraph" not in graph.to_dot(1)
    assert "?×4" in graph.to_dot(1)


@pytest.mark.skipif(shutil.which("dot") is None, reason="needs Graphviz")
def test_shows_itself_in_a_notebook(graph):
    texts = set(ElementTree.fromstring(graph._repr_svg_()).itertext())
    assert {"x", "float32[?,3]", "hidden", "y"} <= texts
    assert "<svg" in tf.Graph()._repr_svg_()


def test_falls_back_to_text_without_graphviz(graph, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert graph._repr_svg_() is None
