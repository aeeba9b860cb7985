"""Examples, CSV and raw bytes."""

import gzip
import json
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array

_LIST_FIELDS = {"string": 1, "float32": 2, "int64": 3}


def _varint(value: int) -> bytes:
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + _varint(value >> 7)


def _field(number: int, payload: bytes) -> bytes:
    return _varint(number * 8 + 2) + _varint(len(payload)) + payload


def _feature(g: Gen, dtype: str, count: int) -> bytes:
    if g.chance(0.01):
        dtype, count = g.choice(list(_LIST_FIELDS)), g.integer(0, 2)
    values = g.tensor([count], dtype=dtype, special=False)
    if dtype == "string":
        payload = b"".join(_field(1, value) for value in values)
    elif dtype == "float32":
        payload = _field(1, values.tobytes()) if count else b""
    elif g.chance(0.3):
        payload = b"".join(b"\x08" + _varint(int(value)) for value in values)
    else:
        payload = _field(1, b"".join(_varint(int(value)) for value in values)) if count else b""
    return _field(_LIST_FIELDS[dtype], payload)


@dataclass
class _Wanted:
    key: str
    dtype: str
    # Of a dense feature; -1 comes first for a sequence.
    shape: list[int] | None

    def feature(self, g: Gen) -> bytes:
        dims = [g.integer(0, 2) if dim < 0 else dim for dim in self.shape or []]
        return _feature(g, self.dtype, g.integer(0, 3) if self.shape is None else math.prod(dims))

    def default(self, g: Gen) -> Array:
        shape = self.shape or []
        if -1 in shape:
            return g.tensor([], dtype=self.dtype)
        return g.tensor([0] if g.chance(0.2) else shape, dtype=self.dtype)


class _Group:
    """The features that are wanted from one map."""

    def __init__(self, g: Gen, *, ragged: bool, sequences: bool = False) -> None:
        shapes = [[], [1], [2], [2, 1]] + ([[-1], [-1, 2]] if sequences else [])

        def some(prefix: str, most: int) -> list[_Wanted]:
            return [
                _Wanted(
                    f"{prefix}{i}",
                    g.choice(list(_LIST_FIELDS)),
                    g.choice(shapes) if prefix == "d" else None,
                )
                for i in range(g.integer(prefix == "d", most))
            ]

        self.sparse, self.dense, self.ragged = some("s", 2), some("d", 2), some("r", int(ragged))
        self._allows_empty_features = sequences
        self.split_types = [g.choice(["int32", "int64"]) for _ in self.ragged]
        self.shapes = [wanted.shape for wanted in self.dense]
        self.defaults = [wanted.default(g) for wanted in self.dense]

    def entries(self, g: Gen, *, lists: bool = False) -> bytes:
        def value(wanted: _Wanted) -> bytes:
            if lists:
                return b"".join(_field(1, wanted.feature(g)) for _ in range(g.integer(0, 2)))
            return b"" if self._allows_empty_features and g.chance(0.05) else wanted.feature(g)

        every = [*self.sparse, *self.dense, *self.ragged, _Wanted("x", "int64", None)]
        return b"".join(
            _field(1, _field(1, wanted.key.encode()) + _field(2, value(wanted)))
            for wanted in every
            if g.chance(0.8)
        )


def _keys(features: list[_Wanted]) -> list[str]:
    return [wanted.key for wanted in features]


def _types(features: list[_Wanted]) -> list[str]:
    return [wanted.dtype for wanted in features]


def _vector(features: list[_Wanted]) -> Array:
    return np.array(_keys(features), object)


def _batch(g: Gen, messages: list[bytes]) -> bytes | Array:
    is_single = "Single" in g.name or ("V2" in g.name and g.chance(0.3))
    return messages[0] if is_single else np.array(messages[: g.dim(high=3)], object)


@generates("ParseExample ParseExampleV2 ParseSingleExample")
def parse_example(g: Gen) -> None:
    group = _Group(g, ragged="V2" in g.name, sequences=True)
    serialized = _batch(g, [_field(1, group.entries(g)) for _ in range(3)])
    attrs: dict[str, Any] = {"sparse_types": _types(group.sparse), "dense_shapes": group.shapes}
    sparse, dense, names = _keys(group.sparse), _keys(group.dense), _vector([])
    if g.name == "ParseExample":
        g.op(serialized, names, sparse, dense, group.defaults, **attrs)
        return
    attrs["num_sparse"] = len(sparse)
    if g.name == "ParseSingleExample":
        g.op(serialized, group.defaults, sparse_keys=sparse, dense_keys=dense, **attrs)
        return
    attrs |= {"ragged_value_types": _types(group.ragged), "ragged_split_types": group.split_types}
    keys = map(_vector, (group.sparse, group.dense, group.ragged))
    g.op(serialized, names, *keys, group.defaults, **attrs)


@generates("ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample")
def parse_sequence_example(g: Gen) -> None:
    context, lists = (_Group(g, ragged="V2" in g.name) for _ in range(2))
    messages = [
        _field(1, context.entries(g)) + _field(2, lists.entries(g, lists=True)) for _ in range(3)
    ]
    serialized = _batch(g, messages)
    if isinstance(serialized, bytes) and context.ragged + lists.ragged:
        g.known("TensorFlow leaves the row splits of a single message uninitialised")
    if np.size(serialized) == 0:
        g.known("TensorFlow refuses an empty batch")
    optional = [wanted for wanted in lists.dense if g.chance(0.8)]
    attrs: dict[str, Any] = {
        "feature_list_dense_types": _types(lists.dense),
        "Nfeature_list_dense": len(lists.dense),
    }
    groups = {"context": context, "feature_list": lists}
    for name, group in groups.items():
        attrs[f"N{name}_sparse"] = len(group.sparse)
        attrs[f"{name}_sparse_types"] = _types(group.sparse)
        attrs[f"{name}_dense_shapes"] = group.shapes
    if "V2" in g.name:
        for name, group in groups.items():
            attrs[f"{name}_ragged_value_types"] = _types(group.ragged)
            attrs[f"{name}_ragged_split_types"] = group.split_types
        keys = [_vector(f) for x in (context, lists) for f in (x.sparse, x.dense, x.ragged)]
        flags = [wanted in optional for wanted in lists.dense]
        g.op(serialized, _vector([]), *keys, flags, context.defaults, **attrs)
    elif "Single" in g.name:
        key_lists = [_keys(f) for x in (context, lists) for f in (x.sparse, x.dense)]
        g.op(serialized, _vector(optional), *key_lists, context.defaults, "", **attrs)
    else:
        for name, group in groups.items():
            attrs[f"{name}_sparse_keys"] = _keys(group.sparse)
            attrs[f"{name}_dense_keys"] = _keys(group.dense)
        attrs["feature_list_dense_missing_assumed_empty"] = _keys(optional)
        attrs["Ncontext_dense"] = len(context.dense)
        g.op(serialized, _vector([]), context.defaults, **attrs)


@generates("DecodeCSV")
def decode_csv(g: Gen) -> None:
    delimiter = g.choice([",", ",", ";", "\t"])
    types = [g.dtype("OUT_TYPE") for _ in range(g.integer(1, 3))]

    def field(dtype: str) -> str:
        if g.chance(0.06):
            return g.choice(['"', 'a"b', '"a"b', "1\r", "\n", "\n2", "1.5", '"a""', " "])
        if dtype == "string":
            return g.choice(["", "NA", "a", " é ", f'"a{delimiter}b"', '"a""b"', '"a\nb"', '""'])
        return g.choice(["", "NA", "1", "-20", " 3 ", '"4"', "2.5e1" if "float" in dtype else "9"])

    shape = g.shape((0, 2), high=2)
    records = [delimiter.join(map(field, types)) for _ in range(math.prod(shape))]
    columns = sorted(g.permutation(len(types))[:2]) if g.chance(0.3) else []
    g.op(
        np.array(records, object).reshape(shape),
        [
            g.tensor(g.choice([[], [1], [1], [1], [0]]), dtype=types[i])
            for i in columns or range(len(types))
        ],
        field_delim=delimiter,
        use_quote_delim=g.chance(0.9),
        na_value="NA",
        select_cols=columns,
    )


@generates("DecodeRaw DecodePaddedRaw")
def decode_raw(g: Gen) -> None:
    shape = g.shape((0, 2), high=2)
    length = g.choice([0, 3, 8, 16, 16])
    is_padded = "Padded" in g.name
    top = 1 if g.dtype("out_type") == "bool" else 66
    texts = [
        bytes(g.ints([g.integer(0, 18) if is_padded else length], 0, top).tolist())
        for _ in range(math.prod(shape))
    ]
    g.op(np.array(texts, object).reshape(shape), *([length] if is_padded else []))


@generates("DecodeCompressed")
def decode_compressed(g: Gen) -> None:
    kind = g.choice(["", "ZLIB", "GZIP"])
    texts = [g.text() for _ in range(g.dim(high=2))]
    if kind:
        texts = [zlib.compress(t) if kind == "ZLIB" else gzip.compress(t, mtime=0) for t in texts]
    g.op(np.array(texts, object), compression_type=kind)


@generates("SerializeTensor")
def serialize_tensor(g: Gen) -> None:
    g.op(g.tensor(rank=(0, 2)))


@generates("ParseTensor")
def parse_tensor(g: Gen) -> None:
    dtype = g.choice(["float32", "int64", "string", "bool", "float16", "complex64"])
    serialized = g.call("SerializeTensor", g.tensor(rank=(0, 2), dtype=dtype))
    g.op(serialized, out_type=dtype if g.chance(0.9) else "int32")


@generates("DecodeJSONExample")
def decode_json_example(g: Gen) -> None:
    options = [
        {"floatList": {"value": [1.5, -2]}},
        {"int64List": {"value": ["7", 8]}},
        {"bytes_list": {"value": ["YWI="]}},
        {},
    ]
    text = json.dumps({"features": {"feature": {"a": g.choice(options)}}})
    g.op([g.choice([text, text, text, "{}", text[:-1], '{"other": 1}'])])
