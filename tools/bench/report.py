"""The results as Markdown tables, and as a chart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tools.bench.race import Figures

TAILRACE, ONE_THREAD, TENSORFLOW = "Tailrace", "Tailrace on one thread", "TensorFlow"
ONNX_RUNTIME, OPENVINO, LITERT = "ONNX Runtime", "OpenVINO", "LiteRT"
_COLORS = {TENSORFLOW: "#e69f00", ONNX_RUNTIME: "#56b4e9", OPENVINO: "#009e73", LITERT: "#cc79a7"}
_PEERS = tuple(_COLORS)


@dataclass
class Result:
    workload: str
    figures: Mapping[str, Figures]  # By contender, for those that ran it.
    share_of_peak: float

    def speedup(self, contender: str) -> float:
        return self.figures[contender].latency / self.figures[TAILRACE].latency

    def cells(self, names: tuple[str, ...], text: Callable[[str, Figures], str]) -> list[str]:
        return [text(name, self.figures[name]) if name in self.figures else "" for name in names]


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if rounded >= 1 else (1e3, "ms") if rounded >= 1e-3 else (1e6, "µs")
    return f"{rounded * scale:g} {unit}"


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = "|---|" + "--:|" * (len(header) - 1)
    first, *rest = (f"| {' | '.join(cells)} |" for cells in [header, *rows])
    return "\n".join([first, rule, *rest])


def latencies(results: list[Result]) -> str:
    has_threads = any(ONE_THREAD in result.figures for result in results)
    others = (*_PEERS, ONE_THREAD) if has_threads else _PEERS

    def row(result: Result) -> list[str]:
        ours = duration(result.figures[TAILRACE].latency)
        theirs = result.cells(
            others, lambda n, f: f"{duration(f.latency)} ({result.speedup(n):.2f})"
        )
        return [f"`{result.workload}`", ours, *theirs, f"{result.share_of_peak:.0%}"]

    return table(["Workload", TAILRACE, *others, "Share of peak"], [row(r) for r in results])


def starts(results: list[Result]) -> str:
    def text(_: str, figures: Figures) -> str:
        return f"{duration(figures.first_result)}, {figures.peak_memory / 1e6:.0f} MB"

    names = (TAILRACE, *_PEERS)
    return table(
        ["Workload", *names], [[f"`{r.workload}`", *r.cells(names, text)] for r in results]
    )


def chart(results: list[Result]) -> str:
    """An SVG with a bar for each peer's time as a multiple of Tailrace's."""
    left, unit, longest, bar, width = 130, 110, 5, 11, 740

    def label(x: float, y: float, text: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'

    def box(x: float, y: float, length: float, peer: str) -> str:
        size = f'width="{length:.0f}" height="{bar - 1}"'
        return f'<rect x="{x}" y="{y}" {size} fill="{_COLORS[peer]}"/>'

    parts = [
        label(left, 16, "Time as a multiple of Tailrace's. Past the line, Tailrace is faster.")
    ]
    for x, peer in zip(range(left, width, 120), _PEERS, strict=False):
        parts += [box(x, 27, bar, peer), label(x + 15, 36, peer)]
    y = top = 48
    for result in results:
        parts.append(label(left - 8, y + 9, result.workload, "end"))
        for peer in (peer for peer in _PEERS if peer in result.figures):
            ratio = result.speedup(peer)
            length = unit * min(ratio, longest)
            text = f"{ratio:.2f}" if ratio <= longest else f"… {ratio:.1f}"
            parts += [box(left, y, length, peer), label(left + length + 4, y + 9, text)]
            y += bar
        y += 8
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}"'
        ' font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        *parts,
        f'<path d="M{left + unit} {top - 4}V{y - 4}" stroke="black"/>',
        "</svg>\n",
    ])  # fmt: skip
