"""The two sides. Each lives in a process of its own, whose working folder is temporary."""

import importlib
import os
import shutil
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tools.oracle.capi import Graph, Library, StatusError
from tools.oracle.dtypes import Array
from tools.oracle.graphs import Job
from tools.oracle.messages import TENSORFLOW_LIBRARY, ConfigProto, GraphDef
from tools.oracle.signature import Shape

# Those of tests/ops/finite_differences.cc.
STEPS = {"float32": 2.0**-8, "float64": 2.0**-17}


@dataclass
class Outcome:
    code: str = "OK"
    message: str = ""
    # The inferred shape of each fetch, if the graph was imported.
    shapes: list[Shape] = field(default_factory=list)
    # The fetched values of each run.
    runs: list[list[Array]] = field(default_factory=list)


class Engine:
    def __init__(self, path: Path, config: bytes = b"") -> None:
        self._lib = Library(path, config)

    def catalogue(self) -> tuple[bytes, bytes]:
        """An OpList and a KernelList."""
        lib = self._lib
        return lib.take(lib.TF_GetAllOpList()), lib.take(lib.TF_GetAllRegisteredKernels(lib.status))

    def run(self, jobs: list[Job]) -> list[Outcome]:
        return [self._run(job) for job in jobs]

    def add_gradients(self, job: Job, xs: list[str]) -> Outcome:
        with closing(Graph(self._lib)) as graph:
            try:
                graph.load(job.graph)
                dxs = [graph.add_gradient(job.weights, x) for x in xs]
                return Outcome(runs=[graph.run(job.feeds, dxs)])
            except StatusError as error:
                return Outcome(error.code, str(error))

    def _run(self, job: Job) -> Outcome:
        for path in Path().iterdir() if job.runs else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        outcome = Outcome()
        with closing(Graph(self._lib)) as graph:
            try:
                graph.load(job.graph)
                outcome.shapes = [graph.shape(name) for name in job.fetches]
                for _ in range(job.runs):
                    outcome.runs.append(graph.run(job.feeds, job.fetches, [job.target]))
            except StatusError as error:
                outcome.code, outcome.message = error.code, str(error)
        return outcome


class TensorFlow(Engine):
    """Runs each kernel as it is written, on the calling thread."""

    def __init__(self, *, with_gradients: bool) -> None:
        os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="-1")
        if with_gradients:
            self._tf = importlib.import_module("tensorflow").compat.v1
        config = ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = -1
        super().__init__(TENSORFLOW_LIBRARY, config.SerializeToString())

    def python_gradients(self, job: Job) -> dict[str, Array]:
        """By tf.gradients, for the feeds that get one."""
        tf = self._tf
        with tf.Graph().as_default() as python_graph:
            tf.import_graph_def(GraphDef.FromString(job.graph), name="")
            ys, xs, dys = (
                [python_graph.get_tensor_by_name(name) for name in names]
                for names in (job.weights, job.feeds, job.weights.values())
            )
            try:
                found = zip(job.feeds, tf.gradients(ys, xs, dys), strict=True)
                dxs = {x: tf.convert_to_tensor(dx).name for x, dx in found if dx is not None}
            except Exception:  # Gradient functions refuse what they lack with errors of any type.
                return {}
        graph_def = python_graph.as_graph_def().SerializeToString()
        outcome = self._run(Job(graph_def, job.feeds, list(dxs.values()), job.target))
        return dict(zip(dxs, outcome.runs[0], strict=True)) if outcome.runs else {}

    def one_sided_slopes(self, job: Job, xs: list[str], step: float) -> list[Array] | None:
        """For each of `xs`, the finite differences to the left and the right, stacked."""
        with closing(Graph(self._lib)) as graph:
            graph.load(job.graph)
            weights = graph.run({}, list(job.weights.values()))

            def loss(feeds: dict[str, Array]) -> float:
                ys = graph.run(job.feeds | feeds, list(job.weights))
                return sum(
                    float(np.vdot(y.astype(float), w)) for y, w in zip(ys, weights, strict=True)
                )

            def slope(x: str, i: int, shift: float) -> float:
                shifted = job.feeds[x].copy()
                shifted.flat[i] += shift
                return (loss({x: shifted}) - middle) / shift

            try:
                middle = loss({})
                return [
                    np.array(
                        [[slope(x, i, s) for i in range(job.feeds[x].size)] for s in (-step, step)]
                    )
                    for x in xs
                ]
            except (StatusError, ValueError):
                return None
