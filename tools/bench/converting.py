"""Converts the workloads whose folders are its arguments for the runtimes that need it.

Each gets its model frozen, with every shape fixed. What cannot be converted is left out.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import onnx
import openvino
import tensorflow as tf
import tf2onnx
from tensorflow.python.framework import convert_to_constants

from tools.bench.peers import CONVERTED, LiteRt, OnnxRuntime, OpenVino
from tools.bench.workload import SAVED_MODEL, Workload

v1 = tf.compat.v1


def _freeze(folder: Path, workload: Workload) -> tuple[tf.compat.v1.GraphDef, str, list[str]]:
    """The graph, and the names of its only input and of its outputs."""
    ((source, value),) = workload.feeds.items()
    if workload.model == SAVED_MODEL:
        model = tf.saved_model.load(str(folder / SAVED_MODEL))
        serve = tf.function(lambda x: model.signatures["serving_default"](x))
        frozen = convert_to_constants.convert_variables_to_constants_v2(
            serve.get_concrete_function(tf.TensorSpec(value.shape)), lower_control_flow=False
        )
        return frozen.graph.as_graph_def(), frozen.inputs[0].name, [frozen.outputs[0].name]
    graph_def = v1.GraphDef.FromString((folder / workload.model).read_bytes())
    (placeholder,) = (node for node in graph_def.node if source == f"{node.name}:0")
    placeholder.attr["shape"].shape.CopyFrom(tf.TensorShape(value.shape).as_proto())
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        session.run(workload.initializers)
        sinks = [name.partition(":")[0] for name in workload.fetches]
        graph_def = v1.graph_util.convert_variables_to_constants(session, graph_def, sinks)
    return graph_def, source, workload.fetches


def convert(folder: Path) -> None:
    workload = Workload.load(folder)
    if workload.targets or len(workload.feeds) != 1:  # It changes variables.
        return
    graph_def, source, sinks = _freeze(folder, workload)
    onnx_file = folder / OnnxRuntime.FILE

    def to_onnx() -> None:
        model, _ = tf2onnx.convert.from_graph_def(
            graph_def, input_names=[source], output_names=sinks, opset=17
        )
        onnx.checker.check_model(model)  # An op that has no counterpart is passed on as it is.
        onnx.save(model, onnx_file)

    def to_openvino() -> None:
        frozen = folder / "frozen.pb"
        if not onnx_file.exists():
            frozen.write_bytes(graph_def.SerializeToString())
        model = openvino.Core().read_model(onnx_file if onnx_file.exists() else frozen)
        openvino.save_model(model, folder / OpenVino.FILE, compress_to_fp16=False)

    def to_litert() -> None:
        with tf.Graph().as_default() as graph, v1.Session() as session:
            tf.import_graph_def(graph_def, name="")
            first, *rest = map(graph.get_tensor_by_name, [source, *sinks])
            flat = v1.lite.TFLiteConverter.from_session(session, [first], rest).convert()
        (folder / LiteRt.FILE).write_bytes(flat)

    steps: list[Callable[[], None]] = [to_onnx, to_openvino, to_litert]
    for step in steps:
        try:
            step()
        except Exception as error:  # Each converter has its own kinds.
            print(f"{folder.name}: {step.__name__} fails: {error!s:.200}", file=sys.stderr)


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    for argument in sys.argv[1:]:
        print(f"Converting {argument}", file=sys.stderr)
        convert(Path(argument))
        (Path(argument) / CONVERTED).touch()
