"""A workload: a folder with a model, the call to time, and TensorFlow's answers to that call."""

from __future__ import annotations

import hashlib
import pickle
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tools.oracle import compare
from tools.oracle.dtypes import Array

# Each is a function of graphs.py or networks.py.
NAMES = (
    "increment", "small_mlp", "lstm_loop", "mobilenet_v2", "inception_v1", "resnet50",
    "bert_6x384", "train_mlp", "train_convnet", "efficientnet_b0", "densenet121", "unet",
    "keras_attention", "bidirectional_gru", "odd_channels",
)  # fmt: skip
GRAPH_FILE, SAVED_MODEL = "graph.pb", "saved_model"
_RECORD, _STAMP = "workload.pickle", "recipe"
# Of a value's size plus its tensor's root mean square, so that small outputs are tested too.
_TOLERANCE = 1e-3


@dataclass
class Workload:
    feeds: dict[str, Array]
    fetches: list[str]
    targets: list[str] = field(default_factory=list)
    model: str = GRAPH_FILE
    # Targets that run once, before the first call.
    initializers: list[str] = field(default_factory=list)
    # The fetched values of the first few calls, which differ where a call changes variables.
    answers: list[list[Array]] = field(default_factory=list)

    @staticmethod
    def load(folder: Path) -> Workload:
        workload: Workload = pickle.loads((folder / _RECORD).read_bytes())
        return workload

    def save(self, folder: Path) -> None:
        """Marks the folder as complete, so the model must be there already."""
        (folder / _RECORD).write_bytes(pickle.dumps(self))
        (folder / _STAMP).write_text(_recipe())

    def disagreement(self, answers: list[list[Array]]) -> str | None:
        """Says how `answers` differ from the recorded ones, if they do."""
        for call, pair in enumerate(zip(answers, self.answers, strict=True), start=1):
            for name, actual, expected in zip(self.fetches, *pair, strict=True):
                if difference := _difference(actual, expected):
                    return f"in call {call}, {name} {difference}"
        return None


def _recipe() -> str:
    sources = (Path(__file__).with_stem(stem) for stem in ("graphs", "networks", "recording"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def is_current(folder: Path) -> bool:
    """Whether the code that wrote the workload is still the same."""
    stamp = folder / _STAMP
    return stamp.exists() and stamp.read_text() == _recipe()


def _difference(actual: Array, expected: Array) -> str | None:
    if not compare.same_type(actual, expected):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    typical = np.sqrt(np.mean(expected**2))
    if compare.same_values(actual / typical, expected / typical, _TOLERANCE):
        return None
    return f"is off by {np.max(abs(actual - expected)):.3g}, among values of about {typical:.3g}"
