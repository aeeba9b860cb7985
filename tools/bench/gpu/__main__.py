"""Checks the GPU against the CPU on each network, and times it beside eager PyTorch, by turns.

Both take NumPy arrays and give them back. PyTorch is also timed with its inputs and results left on
the GPU, and has the better of its two image layouts.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from tools.bench import graphs
from tools.bench.gpu import images, pytorch
from tools.bench.graphs import normal, tf
from tools.bench.workload import NAMES, Workload
from tools.oracle.dtypes import Array

_CHECKED = NAMES[: NAMES.index("train_convnet") + 1]
_TIMED = (
    ("resnet50", 1), ("resnet50", 64), ("bert_6x384", 1), ("bert_6x384", 64), ("train_convnet", 64),
)  # fmt: skip
# Enough for the later ones to be replayed.
_CHECKED_CALLS = 5
_ROUNDS, _SECONDS_EACH = 5, 0.04
# Of the results' root mean square. TF32 has 11 bits.
_TOLERANCES = {False: 1e-3, True: 5e-2}


def _built(name: str) -> tuple[Any, Workload]:
    np.random.seed(1)
    with tf.Graph().as_default() as graph:
        tf.set_random_seed(1)
        workload = getattr(images if hasattr(images, name) else graphs, name)()
        workload.initializers = [tf.global_variables_initializer().name]
    return graph, workload


def _caller(graph: Any, workload: Workload, device: str, *, tf32: bool) -> Callable[[], Any]:
    os.environ.update(TAILRACE_DEVICE=device, TAILRACE_TF32=str(int(tf32)))
    session = tf.Session(graph=graph)
    session.run(workload.initializers)
    return lambda: session.run([workload.fetches, workload.targets], workload.feeds)[0]


def _error(actual: Array, expected: Array) -> float:
    return float(np.max(np.abs(actual - expected)) / np.sqrt(np.mean(np.square(expected))))


def check(name: str) -> bool:
    graph, workload = _built(name)
    cpu, gpu = (_caller(graph, workload, device, tf32=False) for device in ("CPU", "GPU"))
    workload.answers = [cpu() for _ in range(_CHECKED_CALLS)]
    answers = [gpu() for _ in range(_CHECKED_CALLS)]
    worst = max(_error(a[0], b[0]) for a, b in zip(answers, workload.answers, strict=True))
    fault = workload.disagreement(answers)
    print(f"| `{name}` | {fault or f'{worst:.0e}'} |", flush=True)
    return fault is None


def _milliseconds(calls: list[Callable[[], Any]]) -> list[float]:
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(_ROUNDS):
        for call, own in zip(calls, times, strict=True):
            began = time.perf_counter()
            while (start := time.perf_counter()) < began + _SECONDS_EACH:
                call()
                own.append(time.perf_counter() - start)
    return [1000 * statistics.median(own) for own in times]


def _rivals(name: str, workload: Workload, layout: Any) -> list[Callable[[], Any]]:
    np.random.seed(1)
    network = getattr(pytorch, name)(layout)
    arrays = list(workload.feeds.values())
    resident = [pytorch.send(array) for array in arrays]

    def in_place() -> None:
        network(*resident)
        torch.cuda.synchronize()

    return [lambda: network(*map(pytorch.send, arrays)).cpu().numpy(), in_place]


def race(name: str, batch: int, *, tf32: bool) -> bool:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    graph, workload = _built(name)
    for key, one in workload.feeds.items():
        if len(one) != batch:
            shape, is_real = (batch, *one.shape[1:]), one.dtype.kind == "f"
            workload.feeds[key] = normal(*shape) if is_real else np.random.choice(one[0], shape)
    ours = _caller(graph, workload, "GPU", tf32=tf32)
    layouts = (torch.contiguous_format, torch.channels_last)
    rivals = [call for layout in layouts for call in _rivals(name, workload, layout)]
    start = time.perf_counter()
    first = ours()[0]
    first_seconds = time.perf_counter() - start
    error = _error(first, rivals[0]())
    for call in [ours, *rivals] * _CHECKED_CALLS:
        call()
    own, *theirs = _milliseconds([ours, *rivals])
    cells = [f"{ms:.3g} ms ({ms / own:.2f})" for ms in (min(theirs[::2]), min(theirs[1::2]))]
    cells = [f"`{name}`", str(batch), "TF32" if tf32 else "float32", f"{own:.3g} ms", *cells]
    print("|", " | ".join([*cells, f"{first_seconds:.1f} s", f"{error:.0e}"]), "|", flush=True)
    return error < _TOLERANCES[tf32]


def main() -> bool:
    parser = argparse.ArgumentParser("python -m tools.bench.gpu", description=__doc__)
    parser.add_argument("--only", choices=("check", "race"))
    only = parser.parse_args().only
    tf.disable_v2_behavior()
    tf.enable_v2_tensorshape()
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    verdicts = []
    if only != "race":
        print("\n| Workload | Largest difference from the CPU |\n|---|--:|")
        verdicts += [check(name) for name in _CHECKED]
    if only != "check":
        print("\n| Workload | Batch | Precision | Tailrace | PyTorch | PyTorch, no copies ", end="")
        print("| First result | Difference |\n|---|--:|---|--:|--:|--:|--:|--:|")
        verdicts += [race(*timed, tf32=tf32) for tf32 in (False, True) for timed in _TIMED]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
