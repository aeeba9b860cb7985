"""The count of training steps."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf

_KEY = tf.GraphKeys.GLOBAL_STEP


def _graph_or_default(graph: tf.Graph | None) -> tf.Graph:
    return graph or (
        tf._core.eager.home().graph if tf.executing_eagerly() else tf.get_default_graph()
    )


def get_global_step(graph: tf.Graph | None = None) -> Any:
    graph = _graph_or_default(graph)
    collected = graph.get_collection(_KEY)
    return collected[0] if collected else graph.find_variable(_KEY)


def create_global_step(graph: tf.Graph | None = None) -> tf.Variable:
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists.')
    keys = [tf.GraphKeys.GLOBAL_VARIABLES, _KEY]
    if graph is None:
        return tf.get_variable(
            _KEY, [], tf.int64, tf.zeros_initializer, tf.no_regularizer, False, keys
        )
    with graph.as_default():
        return create_global_step()


def get_or_create_global_step(graph: tf.Graph | None = None) -> Any:
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: tf.Session, global_step_tensor: Any) -> int:
    return int(global_step_tensor if tf.executing_eagerly() else sess.run(global_step_tensor))
