"""Checks Tailrace's results against TensorFlow's, times both by turns, and prints a Markdown table.

TensorFlow runs with oneDNN off and on, and the faster is shown. "Speedup" is its latency over
Tailrace's. "First result" and "Peak memory" include loading the runtime and the model, and are
measured once.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools.bench.contenders import CLibrary, Contender
from tools.bench.race import Figures, RaceError, race
from tools.bench.workload import NAMES, is_current
from tools.oracle.messages import TENSORFLOW_LIBRARY, ConfigProto

_LIBRARY = "lib/libtensorflow.so.2"
_TAILRACE, _PLAIN, _ONEDNN = "Tailrace", "TensorFlow", "TensorFlow with oneDNN"
_HEADER = """\
| Workload | Tailrace | TensorFlow | oneDNN | Speedup | First result (TF) | Peak memory (TF) |
|---|--:|--:|---|--:|--:|--:|"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench/run", description=__doc__)
    add = parser.add_argument
    add("build", type=Path, metavar="BUILD_FOLDER")
    add("names", nargs="*", metavar="WORKLOAD", help=f"by default, all: {' '.join(NAMES)}")
    add("--threads", type=int, default=2, metavar="N", help="for each (default: %(default)s)")
    add("--rounds", type=int, default=7, metavar="N", help="timed turns (default: %(default)s)")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in NAMES]:
        parser.error(f"no such workload: {', '.join(unknown)}; choose from {', '.join(NAMES)}")
    if min(arguments.threads, arguments.rounds) < 1:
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


def write_workloads(folders: list[Path]) -> None:
    if due := [str(folder) for folder in folders if not is_current(folder)]:
        environment = os.environ | tensorflow_environment(onednn=False)
        environment["TF_USE_LEGACY_KERAS"] = "1"  # Keras 3 has none of TF1's recurrent cells.
        command = [sys.executable, "-m", "tools.bench.recording", *due]
        subprocess.run(command, env=environment, stdout=sys.stderr, check=True)


def make_contenders(build: Path, threads: int) -> dict[str, Contender]:
    source, loop = Path(__file__).with_name("repeat.c"), build / "workloads/repeat.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", loop], check=True)
    message = ConfigProto(
        intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads
    )
    config = message.SerializeToString()
    return {
        _TAILRACE: CLibrary(build / _LIBRARY, config, loop),
        _PLAIN: CLibrary(TENSORFLOW_LIBRARY, config, loop, tensorflow_environment(onednn=False)),
        _ONEDNN: CLibrary(TENSORFLOW_LIBRARY, config, loop, tensorflow_environment(onednn=True)),
    }


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if rounded >= 1 else (1e3, "ms") if rounded >= 1e-3 else (1e6, "µs")
    return f"{rounded * scale:g} {unit}"


def row(name: str, figures: dict[str, Figures]) -> str:
    faster = min((_PLAIN, _ONEDNN), key=lambda contender: figures[contender].latency)
    ours, theirs = figures[_TAILRACE], figures[faster]
    cells = [
        f"`{name}`",
        duration(ours.latency),
        duration(theirs.latency),
        "on" if faster == _ONEDNN else "off",
        f"{theirs.latency / ours.latency:.2f}",
        f"{duration(ours.first_result)} ({duration(theirs.first_result)})",
        f"{ours.peak_memory / 1e6:.0f} MB ({theirs.peak_memory / 1e6:.0f} MB)",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> bool:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    folders = [build / "workloads" / name for name in arguments.names or NAMES]
    write_workloads(folders)
    contenders, failures = make_contenders(build, arguments.threads), []
    print(f"Threads: {arguments.threads}. Rounds: {arguments.rounds}.\n\n{_HEADER}", flush=True)
    for folder in folders:
        try:
            print(row(folder.name, race(folder, contenders, arguments.rounds)), flush=True)
        except RaceError as error:
            failures.append(f"{folder.name}: {error}")
            print(f"| `{folder.name}` | not timed | | | | | |", flush=True)
    for failure in failures:
        print(failure, file=sys.stderr)
    return not failures


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
