"""Checks each runtime's results against TensorFlow's, times them by turns, and prints Markdown.

TensorFlow runs with oneDNN off and on, and the faster is shown. The figure in brackets is a
latency over Tailrace's. The time to the first result and the peak memory include loading the
runtime and the model, and are measured once.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools.bench import machine, peers, report, scaling
from tools.bench.contenders import CLibrary, Contender
from tools.bench.race import race
from tools.bench.workload import NAMES, is_current
from tools.oracle.messages import TENSORFLOW_LIBRARY, ConfigProto

_LIBRARY = "lib/libtensorflow.so.2"
_ONEDNN = "TensorFlow with oneDNN"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench/run", description=__doc__)
    add = parser.add_argument
    add("build", type=Path, metavar="BUILD_FOLDER")
    add("names", nargs="*", metavar="WORKLOAD", help=f"by default, all: {' '.join(NAMES)}")
    add("--threads", type=int, action="append", metavar="N", help="by default, 1 and then all")
    add("--rounds", type=int, default=11, metavar="N", help="timed turns (default: %(default)s)")
    add("--chart", type=Path, metavar="FILE.svg", help="draws the last table of latencies")
    arguments = parser.parse_intermixed_args()
    arguments.threads = arguments.threads or sorted({1, len(os.sched_getaffinity(0))})
    if unknown := [name for name in arguments.names if name not in NAMES]:
        parser.error(f"no such workload: {', '.join(unknown)}; choose from {', '.join(NAMES)}")
    if min(*arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    if not (arguments.build / _LIBRARY).exists():
        parser.error(f"{arguments.build / _LIBRARY} does not exist; build it first")
    return arguments


def tensorflow_environment(*, onednn: bool) -> dict[str, str]:
    return {
        "TF_ENABLE_ONEDNN_OPTS": str(int(onednn)),
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "CUDA_VISIBLE_DEVICES": "-1",
    }


def prepare(module: str, folders: list[Path]) -> None:
    if folders:
        environment = os.environ | tensorflow_environment(onednn=False)
        environment["TF_USE_LEGACY_KERAS"] = "1"  # Keras 3 has none of TF1's recurrent cells.
        command = [sys.executable, "-m", f"tools.bench.{module}", *map(str, folders)]
        subprocess.run(command, env=environment, stdout=sys.stderr, check=True)


def config(threads: int) -> bytes:
    limits = {"intra_op_parallelism_threads": threads, "inter_op_parallelism_threads": threads}
    return bytes(ConfigProto(**limits).SerializeToString())


def contenders_for(folder: Path, build: Path, threads: int, loop: Path) -> dict[str, Contender]:
    def tensorflow(*, onednn: bool) -> Contender:
        environment = tensorflow_environment(onednn=onednn)
        return CLibrary(TENSORFLOW_LIBRARY, config(threads), loop, environment)

    contenders: dict[str, Contender] = {
        report.TAILRACE: CLibrary(build / _LIBRARY, config(threads), loop),
        report.TENSORFLOW: tensorflow(onednn=False),
        _ONEDNN: tensorflow(onednn=True),
    }
    converted: dict[str, peers.OnnxRuntime | peers.OpenVino | peers.LiteRt] = {
        report.ONNX_RUNTIME: peers.OnnxRuntime(threads),
        report.OPENVINO: peers.OpenVino(threads),
        report.LITERT: peers.LiteRt(threads),
    }
    contenders |= {name: peer for name, peer in converted.items() if peer.runs(folder)}
    if threads > 1:
        contenders[report.ONE_THREAD] = CLibrary(build / _LIBRARY, config(1), loop)
    return contenders


def main() -> bool:
    """Returns whether Tailrace and TensorFlow ran every workload."""
    arguments = parse_arguments()
    build = arguments.build.resolve()
    folders = [build / "workloads" / name for name in arguments.names or NAMES]
    prepare("recording", [folder for folder in folders if not is_current(folder)])
    prepare("converting", [f for f in folders if not (f / peers.CONVERTED).exists()])
    loop, is_complete = machine.compile_c("repeat", build / "workloads"), True
    for threads in arguments.threads:
        peak, results = machine.peak_flops(build / "workloads", threads), []
        for folder in folders:
            print(f"Timing {folder.name}", file=sys.stderr)
            figures = race(folder, contenders_for(folder, build, threads, loop), arguments.rounds)
            tensorflows = [figures[n] for n in (report.TENSORFLOW, _ONEDNN) if n in figures]
            if report.TAILRACE not in figures or not tensorflows:
                is_complete = False
                continue
            figures[report.TENSORFLOW] = min(tensorflows, key=lambda each: each.latency)
            rate = (
                machine.flops_of(folder, build / "bin/tailrace") / figures[report.TAILRACE].latency
            )
            results.append(report.Result(folder.name, figures, rate / peak))
        print(f"Threads: {threads}. Rounds: {arguments.rounds}. Peak: {peak / 1e9:.0f} GFLOP/s.\n")
        print(f"{report.latencies(results)}\n\nFirst result and peak memory:\n")
        print(f"{report.starts(results)}\n", flush=True)
        if arguments.chart:
            arguments.chart.write_text(report.chart(results))
    ours = CLibrary(build / _LIBRARY, config(arguments.threads[-1]), loop)
    print(scaling.report(ours, folders, arguments.rounds))
    return is_complete


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
