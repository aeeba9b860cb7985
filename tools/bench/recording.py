"""Writes the workloads whose folders are its arguments. The benchmark runs it when they are due."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras

from tools.bench import graphs, networks
from tools.bench.graphs import normal
from tools.bench.workload import GRAPH_FILE, SAVED_MODEL, Workload

v1 = tf.compat.v1
# The second call shows whether the first one updated the variables.
_CHECKED_CALLS = 2


def _record(workload: Workload, session: tf.compat.v1.Session, folder: Path) -> None:
    session.run(workload.initializers)
    for _ in range(_CHECKED_CALLS):
        values, _ = session.run([workload.fetches, workload.targets], workload.feeds)
        # A fetched reference variable is a view, which the next call would change.
        workload.answers.append([np.array(value) for value in values])
    workload.save(folder)


def _write_graph_file(build: Callable[[], Workload], folder: Path) -> None:
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        v1.set_random_seed(1)
        workload = build()
        workload.initializers = [v1.global_variables_initializer().name]
        (folder / GRAPH_FILE).write_bytes(graph.as_graph_def().SerializeToString())
        _record(workload, session, folder)
    v1.enable_control_flow_v2()


def _write_saved_model(build: Callable[[], keras.Model], folder: Path) -> None:
    model, path = build(), str(folder / SAVED_MODEL)
    shape = model.input_shape[1:]
    for layer in model.submodules:  # Gives batch norm statistics like those of a trained network.
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(normal(*layer.beta.shape, scale=0.1) + 0.5)
    model(normal(4, *shape), training=True)
    module = tf.Module()
    module.held = list(model.variables)
    serve = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec((None, *shape))])
    tf.saved_model.save(module, path, serve)
    with v1.Session(graph=tf.Graph()) as session:
        signature = v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        (source,), (sink,) = signature.inputs.values(), signature.outputs.values()
        batch = normal(networks.BATCHES.get(folder.name, 1), *shape)
        workload = Workload({source.name: batch}, [sink.name], model=SAVED_MODEL)
        _record(workload, session, folder)


def write(folder: Path) -> None:
    print(f"Writing {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    keras.utils.set_random_seed(1)  # Seeds NumPy too.
    if hasattr(graphs, folder.name):
        _write_graph_file(getattr(graphs, folder.name), folder)
    else:
        _write_saved_model(getattr(networks, folder.name), folder)


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    for argument in sys.argv[1:]:
        write(Path(argument))
