"""Turns statements into a GraphDef and a run of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from tools.oracle import dtypes
from tools.oracle.case import Ref, Statement
from tools.oracle.dtypes import Array
from tools.oracle.messages import GraphDef
from tools.oracle.signature import ATTR_FIELDS, AttrValue

_TENSORFLOW_2_19_GRAPH_VERSION = 2129


class Feeding(Enum):
    """How literals enter the graph: the ways of tests/ops/trial.h."""

    CONSTANTS = "constants"
    UNKNOWN_RANKS = "feeds of unknown rank"
    PARTLY_KNOWN = "partly known feeds and constant integers"
    OTHERWISE_KNOWN = "partly known feeds"
    FLOATS_OF_KNOWN_SHAPE = "feeds of known shape"


@dataclass
class Job:
    graph: bytes = b""
    feeds: dict[str, Array] = field(default_factory=dict)
    fetches: list[str] = field(default_factory=list)
    target: str = ""
    # With no runs, the graph is only imported.
    runs: int = 1
    # For gradients: the constant that weighs each differentiated output.
    weights: dict[str, str] = field(default_factory=dict)


def make_job(
    statements: Sequence[Statement], feeding: Feeding, weights: dict[int, Array] | None = None
) -> Job:
    builder = _Builder(feeding)
    for statement in statements:
        builder.add(statement)
    job = builder.job
    job.fetches = [f"{job.target}:{i}" for i in statements[-1].fetched]
    for i, weight in (weights or {}).items():
        job.weights[f"{job.target}:{i}"] = builder.constant(f"weight{i}", weight)
    # TensorFlow runs a removed op only in graphs from before its removal.
    versions = [s.signature.removed_in - 1 for s in statements if s.signature.removed_in]
    builder.graph.versions.producer = min(versions, default=_TENSORFLOW_2_19_GRAPH_VERSION)
    job.graph = builder.graph.SerializeToString()
    return job


class _Builder:
    def __init__(self, feeding: Feeding) -> None:
        self.graph = GraphDef()
        self.job = Job()
        self._feeding = feeding
        self._names: dict[Statement, str] = {}
        self._literals = 0

    def add(self, statement: Statement) -> None:
        inputs = [
            f"{self._names[x.statement]}:{x.index}" if isinstance(x, Ref) else self._literal(x)
            for x in statement.operands()
        ]
        if self.job.target:
            inputs.append(f"^{self.job.target}")
        name = self.job.target = self._names[statement] = f"s{len(self._names)}"
        node = self.graph.node.add(name=name, op=statement.signature.name, input=inputs)
        for key, value in statement.attrs.items():
            attr = statement.signature.attrs[key]
            if not attr.has_default or value is not attr.default or attr.kind == "type":
                _set_attr(node.attr[key], attr.kind, value, is_list=attr.is_list)

    def constant(self, name: str, value: Array) -> str:
        node = self.graph.node.add(name=name, op="Const")
        _set_tensor(node.attr["value"].tensor, value)
        node.attr["dtype"].type = node.attr["value"].tensor.dtype
        return f"{name}:0"

    def _literal(self, value: Array) -> str:
        number, feeding, dtype = self._literals, self._feeding, dtypes.name_of(value.dtype)
        self._literals += 1
        if (
            feeding is Feeding.CONSTANTS
            or (feeding is Feeding.PARTLY_KNOWN and number > 0 and dtype in ("int32", "int64"))
            or (feeding is Feeding.FLOATS_OF_KNOWN_SHAPE and dtype not in dtypes.DIFFERENTIABLE)
        ):
            return self.constant(f"x{number}", value)
        dims = list(value.shape)
        if feeding in (Feeding.PARTLY_KNOWN, Feeding.OTHERWISE_KNOWN):
            for axis in range((number + (feeding is Feeding.OTHERWISE_KNOWN)) % 2, len(dims), 2):
                dims[axis] = -1
        node = self.graph.node.add(name=f"x{number}", op="Placeholder")
        node.attr["dtype"].type = dtypes.CODES[dtype]
        _set_shape(node.attr["shape"].shape, None if feeding is Feeding.UNKNOWN_RANKS else dims)
        self.job.feeds[f"x{number}:0"] = value
        return f"x{number}:0"


def _set_shape(message: Any, dims: Sequence[int] | None) -> None:
    message.SetInParent()
    message.unknown_rank = dims is None
    for dim in dims or ():
        message.dim.add(size=dim)


def _set_tensor(message: Any, value: Array) -> None:
    message.dtype = dtypes.CODES[dtypes.name_of(value.dtype)]
    _set_shape(message.tensor_shape, value.shape)
    if value.dtype == object:
        message.string_val.extend(value.flat)
    else:
        message.tensor_content = value.tobytes()


def _set_attr(message: Any, kind: str, value: AttrValue, *, is_list: bool) -> None:
    holder = message.list if is_list else message
    holder.SetInParent()
    name = ATTR_FIELDS[kind]
    for item in value if is_list else [value]:
        if kind in ("shape", "tensor"):
            part = getattr(holder, name).add() if is_list else getattr(holder, name)
            (_set_shape if kind == "shape" else _set_tensor)(part, item)
        elif is_list:
            getattr(holder, name).append(dtypes.CODES[item] if kind == "type" else item)
        else:
            setattr(holder, name, dtypes.CODES[item] if kind == "type" else item)
