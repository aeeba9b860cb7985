"""Times the Python package beside tensorflow.compat.v1, by turns, each in new processes."""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

_MODULES = ("tailrace.v1", "tensorflow.compat.v1")
_OPS = 10_000
_RUNS = 5_000


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _tiny_run(tf: Any) -> float:
    with tf.Session(graph=tf.Graph()) as session:
        x = tf.placeholder(tf.float32, [None, 4])
        y = tf.nn.relu(tf.matmul(x, tf.Variable(tf.ones([4, 4]))))
        session.run(tf.global_variables_initializer())
        feeds = {x: session.run(tf.ones([1, 4]))}
        return statistics.median(_seconds(lambda: session.run(y, feeds)) for _ in range(_RUNS))


def _build(tf: Any) -> None:
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [None, 8])
        w, b = tf.Variable(tf.ones([8, 8])), tf.Variable(tf.ones([8]))
        for _ in range(_OPS // 5):
            x = tf.tanh(tf.matmul(x, w) + b) * 0.5  # Five ops, with the constant.
        tf.gradients(tf.reduce_sum(x), [w, b])


def _measure(module: str) -> dict[str, float]:
    importlib.import_module("numpy")
    figures = {"import, after NumPy": _seconds(lambda: importlib.import_module(module))}
    tf = sys.modules[module]
    tf.disable_v2_behavior()
    figures["a tiny sess.run"] = _tiny_run(tf)
    figures[f"building {_OPS:,} ops and their gradients"] = _seconds(lambda: _build(tf))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only:
        print(json.dumps(_measure(arguments.only)))
        return
    # pip compiles what it installs, which a checkout does on its first import.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([sys.executable, "-c", f"import {_MODULES[0]}"], check=True)
    rounds: dict[str, list[dict[str, float]]] = {module: [] for module in _MODULES}
    for module in _MODULES * arguments.rounds:
        command = [sys.executable, "-m", "tools.bench.python_door", "--only", module]
        rounds[module].append(
            json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        )
    print("| | Tailrace | TensorFlow | Ratio |\n|---|---|---|---|")
    for task in rounds[_MODULES[0]][0]:
        ours, theirs = (statistics.median(each[task] for each in rounds[m]) for m in _MODULES)
        print(f"| {task} | {ours * 1000:.5g} ms | {theirs * 1000:.5g} ms | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
