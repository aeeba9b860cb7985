"""What scripts import from inside TensorFlow, and its API has under no name."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import tailrace.v1 as tf
from tailrace.v1._core.scopes import eager_mode as eager_mode

constant_value = tf.get_static_value
as_shape = tf.TensorShape


def unknown_shape(rank: int | None = None, ndims: int | None = None) -> tf.TensorShape:
    rank = ndims if rank is None else rank
    return tf.TensorShape(None if rank is None else [None] * rank)


def with_dependencies(dependencies: Any, output_tensor: Any, name: str | None = None) -> Any:
    with tf.control_dependencies(dependencies):
        return tf.identity(output_tensor, name or "control_dependency")


def smart_cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    known = (
        None
        if isinstance(pred, tf.Tensor) and pred.op.type != "Const"
        else tf.get_static_value(pred)
    )
    return (
        tf.cond(pred, true_fn, false_fn, name=name)
        if known is None
        else (true_fn if known else false_fn)()
    )


class LocalDevice(NamedTuple):
    name: str
    device_type: str
    memory_limit: int
    physical_device_desc: str = ""


def list_local_devices(session_config: Any = None) -> list[LocalDevice]:
    devices = tf.Session(graph=tf.Graph(), config=session_config).list_devices()
    return [
        LocalDevice(name[name.index("/device:") :], kind, memory) for name, kind, memory in devices
    ]


class Timeline:
    """A traced run's `step_stats`, for Chrome's trace viewer."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._step_stats = step_stats

    def generate_chrome_trace_format(
        self, show_dataflow: bool = True, show_memory: bool = False
    ) -> str:
        events = [
            {
                "name": node.node_name,
                "ph": "X",
                "pid": number,
                "tid": 0,
                "ts": node.all_start_micros,
                "dur": node.all_end_rel_micros,
            }
            for number, device in enumerate(self._step_stats.dev_stats)
            for node in device.node_stats
        ]
        return json.dumps({"traceEvents": events})


def print_tensors_in_checkpoint_file(
    file_name: str, tensor_name: str, all_tensors: bool, all_tensor_names: bool = False
) -> None:
    reader = tf.train.NewCheckpointReader(file_name)
    if not (tensor_name or all_tensors or all_tensor_names):
        print(reader.debug_string().decode())
        return
    for name in (
        sorted(reader.get_variable_to_shape_map())
        if all_tensors or all_tensor_names
        else [tensor_name]
    ):
        print("tensor_name: ", name)
        if all_tensors or not all_tensor_names:
            print(reader.get_tensor(name))
