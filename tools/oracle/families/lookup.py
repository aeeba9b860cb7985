"""Lookup tables. Each case is a short program that makes a table and uses it."""

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.case import Ref
from tools.oracle.dtypes import Array

# Pairs of dtypes for which TensorFlow has every kind of table.
_DTYPES = [("string", "int64"), ("string", "float32"), ("int64", "float32"), ("int32", "int32")]
_STATIC = ("HashTable", "HashTableV2", "AnonymousHashTable")
_MUTABLE = tuple(
    form.format(kind)
    for kind in ("MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable")
    for form in ("{}", "{}V2", "Anonymous{}")
)


class _Table:
    def __init__(self, g: Gen, op: str, dtypes: tuple[str, str] | None = None) -> None:
        self.g = g
        self.key, self.value = dtypes or g.choice(_DTYPES)
        self.version = "V2" if "V2" in op or "Anonymous" in op else ""
        self.is_dense = "Dense" in op
        is_wide = "OfTensors" in op or (self.is_dense and g.chance(0.3))
        self.value_shape = [g.integer(1, 2)] if is_wide else []
        self.key_shape = [2] if self.is_dense and g.chance(0.3) else []
        types = {"key_dtype": self.key, "value_dtype": self.value}
        if self.is_dense:
            if not self.version:
                g.known("TensorFlow's kernel asks for a deleted_key, which this version lacks")
            markers = [self._keys(np.full(self.key_shape, i)) for i in (-1, -2)]
            inputs = markers if self.version else markers[:1]
            self.handle: Ref = g.call(
                op, *inputs, value_shape=self.value_shape, initial_num_buckets=4, **types
            )
        elif is_wide:
            self.handle = g.call(op, value_shape=self.value_shape, **types)
        else:
            self.handle = g.call(op, **types)
        g.ignore(0)

    def _keys(self, numbers: Array) -> Array:
        if self.key == "string":
            return np.array([b"k%d" % i for i in numbers.flat], object).reshape(numbers.shape)
        return numbers.astype(self.key)

    def keys(self, count: int) -> Array:
        numbers = np.array(self.g.permutation(5)[:count])
        return self._keys(np.stack([numbers, numbers % 2], 1) if self.key_shape else numbers)

    def values(self, *batch: int) -> Array:
        return self.g.tensor([*batch, *self.value_shape], 0, 9, dtype=self.value)

    def call(self, op: str, *inputs: object) -> Ref:
        return self.g.call(op + self.version, self.handle, *inputs)

    def fill(self, op: str, count: int) -> None:
        self.call(op, self.keys(count), self.values(count))

    def look(self) -> None:
        self.call("LookupTableFind", self.keys(self.g.integer(1, 5)), self.values())
        self.call("LookupTableSize")

    def export(self) -> Ref:
        op = "LookupTableExport" + self.version
        return self.g.call(op, self.handle, Tkeys=self.key, Tvalues=self.value)


def _table_for(g: Gen, options: tuple[str, ...]) -> str:
    """The op under test if it makes a table, and else one whose handle it takes."""
    if g.name in options:
        return g.name
    suited = [op for op in options if ("V2" in op or "Anonymous" in op) == ("V2" in g.name)]
    return g.choice([op for op in suited if op != "MutableDenseHashTable"])


@generates(*_STATIC, "InitializeTable InitializeTableV2", corrupt=False)
def static_table(g: Gen) -> None:
    table = _Table(g, _table_for(g, _STATIC))
    if g.chance(0.9):
        imports = "Initialize" not in g.name and g.chance(0.3)
        table.fill("LookupTableImport" if imports else "InitializeTable", g.integer(1, 4))
    table.call("LookupTableSize")
    table.call("LookupTableFind", table.keys(4).reshape(g.choice([[4], [2, 2]])), table.values())


@generates(
    *_MUTABLE,
    "LookupTableFind LookupTableFindV2 LookupTableInsert LookupTableInsertV2",
    "LookupTableSize LookupTableSizeV2 LookupTableRemoveV2",
    corrupt=False,
)
def mutable_table(g: Gen) -> None:
    table = _Table(g, _table_for(g, _MUTABLE))
    for _ in range(g.integer(1, 2)):
        table.fill("LookupTableInsert", g.integer(1, 4))
    if table.version and ("Remove" in g.name or g.chance(0.3)):
        table.call("LookupTableRemove", table.keys(2))
    table.look()


@generates(
    "LookupTableExport LookupTableExportV2 LookupTableImport LookupTableImportV2", corrupt=False
)
def export_and_import(g: Gen) -> None:
    table = _Table(g, _table_for(g, _MUTABLE))
    count = g.integer(1, 4)
    table.fill("LookupTableInsert", count)
    exported = table.export()
    # Only a dense table promises an order.
    if count > 1 and not table.is_dense:
        g.shape_only(0, 1)
    if "Import" in g.name:
        if not table.is_dense:
            table.fill("LookupTableInsert", 2)
        table.call("LookupTableImport", exported[0], exported[1])
        table.look()


@generates("InitializeTableFromTextFile InitializeTableFromTextFileV2", corrupt=False)
def text_file(g: Gen) -> None:
    key_index, value_index = g.choice([(-2, -1), (0, -1), (0, 1), (0, 2)])
    lines = [f"k{i}\t{i * 3}" if key_index == 0 else f"k{i}" for i in range(g.integer(1, 4))]
    ending = g.choice(["\n", "\r\n"])
    start = g.choice(["", "", "", "\ufeff", ending])
    text = start + ending.join(lines) + g.choice(["", ending, ending, ending * 2, "\r"])
    g.call("WriteFile", "words.txt", text)
    table = _Table(g, _table_for(g, _STATIC), ("string", "int64"))
    g.op(
        table.handle,
        "words.txt",
        key_index=key_index,
        value_index=value_index,
        vocab_size=g.choice([-1, -1, -1, 1, 3]),
        offset=g.choice([0, 5]),
    )
    table.look()
