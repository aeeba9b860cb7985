"""Runs a model over a data set on Ray.

    python ray_inference.py MODEL INPUTS.npy OUTPUTS.npz [--address auto]

The model is pickled with its weights, so the workers need no copy of its files.
"""

import argparse
from typing import Any

import numpy as np
import ray

import tailrace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="with one input")
    parser.add_argument("inputs", help="an .npy file with a row for each example")
    parser.add_argument("outputs", help="an .npz file to write")
    parser.add_argument("--address", default="local", help="of a Ray cluster")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch", type=int, default=256)
    flags = parser.parse_args()
    ray.init(flags.address, include_dashboard=False)

    # Ray unpickles it once for each worker, and gives each one CPU.
    model = ray.put(tailrace.load(flags.model, threads=1))
    workers = [ray.remote(Worker).options(num_cpus=1).remote(model) for _ in range(flags.workers)]
    inputs = np.load(flags.inputs, mmap_mode="r")
    batches = (inputs[start : start + flags.batch] for start in range(0, len(inputs), flags.batch))
    pool = ray.util.ActorPool(workers)
    results = list(pool.map(lambda worker, batch: worker.run.remote(np.array(batch)), batches))
    np.savez(
        flags.outputs, **{key: np.concatenate([r[key] for r in results]) for key in results[0]}
    )


class Worker:
    def __init__(self, model: tailrace.Model) -> None:
        self._model = model

    def run(self, batch: Any) -> dict[str, Any]:
        return self._model(batch)


if __name__ == "__main__":
    main()
