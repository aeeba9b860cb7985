"""How Tailrace's time and memory follow the work. Each figure is a ratio of two of its own runs."""

import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

import numpy as np

from tools.bench.contenders import CLibrary, CSession, Runner
from tools.bench.race import Figures, race
from tools.bench.report import table
from tools.bench.workload import GRAPH_FILE, Workload
from tools.oracle.messages import GraphDef

_FLOAT32 = 1
_FEW_NODES, _TIMES = 10_000, 10


def _batch(workload: Workload, size: int) -> Workload:
    feeds = {name: np.concatenate([x] * size) for name, x in workload.feeds.items()}
    return replace(workload, feeds=feeds, answers=[])


@dataclass
class _Batched:
    library: CLibrary
    size: int

    def start(self, folder: Path, workload: Workload) -> Runner:
        workload.feeds = _batch(workload, self.size).feeds
        workload.answers = [[np.concatenate([y] * self.size) for y in workload.answers[0]]]
        return self.library.start(folder, workload)


@dataclass
class _Elsewhere:
    """Runs the workload of another folder, so that two can take turns."""

    library: CLibrary
    folder: Path

    def start(self, folder: Path, workload: Workload) -> Runner:
        vars(workload).update(vars(Workload.load(self.folder)))
        return self.library.start(self.folder, workload)


class _Nodes:
    def __init__(self) -> None:
        self.graph = GraphDef()

    def add(self, op: str, *inputs: str, name: str = "", **attrs: int | str | bool) -> str:
        node = self.graph.node.add(name=name or f"n{len(self.graph.node)}", op=op, input=inputs)
        for key, value in (attrs if "dtype" in attrs else {"T": _FLOAT32} | attrs).items():
            field = (
                "type" if key in ("T", "dtype") else {bool: "b", int: "i", str: "s"}[type(value)]
            )
            setattr(node.attr[key], field, value.encode() if isinstance(value, str) else value)
        return str(node.name)

    def number(self, value: float, after: str) -> str:
        name = self.add("Const", f"^{after}", dtype=_FLOAT32)
        tensor = self.graph.node[-1].attr["value"].tensor
        tensor.dtype = _FLOAT32
        tensor.float_val.append(value)
        return name


def _chain(nodes: _Nodes, count: int) -> tuple[str, float]:
    last = "x"
    for _ in range(count):
        last = nodes.add("AddV2", last, "x")
    return last, count + 1


def _fan(nodes: _Nodes, count: int) -> tuple[str, float]:
    return nodes.add("AddN", *[nodes.add("Square", "x") for _ in range(count)], N=count), count


def _loop(nodes: _Nodes, count: int) -> tuple[str, float]:
    start = nodes.add("Enter", nodes.number(0, "x"), frame_name="loop")
    head = nodes.add("Merge", start, "again", N=2)
    fork = nodes.add("Switch", head, nodes.add("Less", head, nodes.number(count, head)))
    body = nodes.add("Identity", f"{fork}:1")
    nodes.add("NextIteration", nodes.add("AddV2", body, nodes.number(1, body)), name="again")
    return nodes.add("Mul", "x", nodes.add("Exit", fork)), count


def _write(folder: Path, build: Callable[[_Nodes, int], tuple[str, float]], size: int) -> None:
    """`build` gives the name of its result, and its value where the input `x` is 1."""
    nodes, x = _Nodes(), np.ones(4, np.float32)
    nodes.add("Placeholder", name="x", dtype=_FLOAT32)
    name, value = build(nodes, size)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / GRAPH_FILE).write_bytes(nodes.graph.SerializeToString())
    Workload({"x:0": x}, [f"{name}:0"], answers=[[x * value]]).save(folder)


def _growth(what: str, small: Figures, large: Figures) -> list[str]:
    pairs = zip(vars(large).values(), vars(small).values(), strict=True)
    return [what, *(f"{more / less:.1f}" for more, less in pairs)]


def tenfold(library: CLibrary, workloads: Path, networks: Sequence[str], rounds: int) -> str:
    rows = []
    for name in networks:
        sizes = {"small": _Batched(library, 1), "large": _Batched(library, _TIMES)}
        rows.append(_growth(f"Batch of `{name}`", **race(workloads / name, sizes, rounds)))
    for what, build in [
        ("Loop", _loop),
        ("Nodes in a chain", _chain),
        ("Nodes side by side", _fan),
    ]:
        graphs = {}
        for key, size in [("small", _FEW_NODES), ("large", _TIMES * _FEW_NODES)]:
            _write(workloads / "synthetic" / key, build, size)
            graphs[key] = _Elsewhere(library, workloads / "synthetic" / key)
        figures = race(workloads / "synthetic/small", graphs, rounds)
        rows.append(_growth(f"{what}, to {_TIMES * _FEW_NODES:,}", **figures))
    return table(["Ten times the work", "Latency", "First result", "Peak memory"], rows)


def _shorter(workload: Workload) -> Workload:
    return replace(workload, feeds={name: x[:, 1:].copy() for name, x in workload.feeds.items()})


def changing_shape(
    library: CLibrary, folder: Path, change: Callable[[Workload], Workload], rounds: int
) -> float:
    """The time of calls of two shapes by turns, over that of the same calls in two groups."""
    one = Workload.load(folder)
    session, two = CSession(library, folder, one), change(one)

    def time(*calls: Workload) -> float:
        session.time(1, calls[-1])
        return sum(session.time(1, call) for call in calls)

    return statistics.median(
        time(*[one, two] * 3) / (time(*[one] * 3) + time(*[two] * 3)) for _ in range(rounds)
    )


def two_callers(library: CLibrary, folder: Path, rounds: int) -> float:
    """The throughput of two threads that share a Session, over that of one."""
    calls, session = 100_000, CSession(library, folder, Workload.load(folder))
    session.call()
    with ThreadPoolExecutor(2) as pool:

        def time(callers: int) -> float:
            began = perf_counter()
            list(pool.map(session.time, [calls] * callers))
            return perf_counter() - began

        return statistics.median(2 * time(1) / time(2) for _ in range(rounds))


def report(library: CLibrary, folders: list[Path], rounds: int) -> str:
    named = {folder.name: folder for folder in folders}
    large = [n for n in ("mobilenet_v2", "inception_v1", "resnet50", "bert_6x384") if n in named]
    rows = [
        [f"`{name}`: a batch size that changes on every call, over fixed ones",
         f"{changing_shape(library, named[name], lambda one: _batch(one, 2), rounds):.2f}"]
        for name in large
    ]  # fmt: skip
    if "lstm_loop" in named:
        ratio = changing_shape(library, named["lstm_loop"], _shorter, rounds)
        rows.append(
            ["`lstm_loop`: a length that changes on every call, over fixed ones", f"{ratio:.2f}"]
        )
    if "small_mlp" in named:
        ratio = two_callers(library, named["small_mlp"], rounds)
        rows.append(
            ["`small_mlp`: the throughput of two callers, over that of one", f"{ratio:.2f}"]
        )
    growth = tenfold(library, folders[0].parent, large, min(rounds, 3))
    return f"{table(['Calls', 'Ratio'], rows)}\n\n{growth}"
