"""The runtimes that need a converted model. They are called through their Python bindings."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import ClassVar

import numpy as np

from tools.bench.contenders import Runner
from tools.bench.workload import Workload
from tools.oracle.dtypes import Array

CONVERTED = "converted"  # A file that says that conversion has been tried.


@dataclass
class _Bound:
    """A model whose input is in place, so that a timed call copies as little as it can."""

    invoke: Callable[[], object]
    results: Callable[[], list[Array]]

    def call(self) -> list[Array]:
        self.invoke()
        return [np.array(result) for result in self.results()]

    def time(self, calls: int) -> float:
        invoke, began = self.invoke, perf_counter()
        for _ in range(calls):
            invoke()
        return perf_counter() - began


@dataclass
class Peer:
    FILE: ClassVar[str]
    threads: int

    def runs(self, folder: Path) -> bool:
        return (folder / self.FILE).exists()


class OnnxRuntime(Peer):
    FILE = "model.onnx"

    def start(self, folder: Path, workload: Workload) -> Runner:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        ort = importlib.import_module("onnxruntime")
        ort.disable_telemetry_events()
        options = ort.SessionOptions()
        options.intra_op_num_threads = self.threads
        session = ort.InferenceSession(folder / self.FILE, options, ["CPUExecutionProvider"])
        binding = session.io_binding()
        binding.bind_cpu_input(session.get_inputs()[0].name, *workload.feeds.values())
        for output in session.get_outputs():
            binding.bind_output(output.name)
        return _Bound(lambda: session.run_with_iobinding(binding), binding.copy_outputs_to_cpu)


class OpenVino(Peer):
    FILE = "model.xml"

    def start(self, folder: Path, workload: Workload) -> Runner:
        openvino = importlib.import_module("openvino")
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": self.threads,
            "PERFORMANCE_HINT": "LATENCY",
        }
        model = openvino.Core().compile_model(folder / self.FILE, "CPU", settings)
        request = model.create_infer_request()
        request.set_input_tensor(openvino.Tensor(*workload.feeds.values()))
        return _Bound(
            lambda: request.infer(share_outputs=True),
            lambda: [tensor.data for tensor in request.output_tensors],
        )


class LiteRt(Peer):
    FILE = "model.tflite"

    def start(self, folder: Path, workload: Workload) -> Runner:
        litert = importlib.import_module("ai_edge_litert.interpreter")
        model = litert.Interpreter(str(folder / self.FILE), num_threads=self.threads)
        model.allocate_tensors()
        model.set_tensor(model.get_input_details()[0]["index"], *workload.feeds.values())
        outputs = [output["index"] for output in model.get_output_details()]
        return _Bound(model.invoke, lambda: [model.get_tensor(index) for index in outputs])
