"""Tables from keys to values. In a graph, tf.tables_initializer() fills the static ones."""

from __future__ import annotations

import os
import sys
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.queue import own_name

__getattr__ = lazy_attributes(__name__)

experimental = sys.modules[__name__]


class KeyValueTensorInitializer:
    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        with tf.init_scope():
            self._keys = tf.convert_to_tensor(keys, key_dtype, "keys")
            self._values = tf.convert_to_tensor(values, value_dtype, "values")
        self.key_dtype = self._keys.dtype.base_dtype
        self.value_dtype = self._values.dtype.base_dtype
        self._name = name or "key_value_init"

    def initialize(self, table: Table) -> tf.Operation:
        with tf.name_scope(self._name):
            return op("LookupTableImportV2", table.resource_handle, self._keys, self._values)


class TextFileIndex:
    """What a key or a value may be, besides the number of a column."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer:
    """Each line is an entry."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"vocab_size must be greater than zero, but is {vocab_size}")
        self.key_dtype = tf.as_dtype(key_dtype)
        self.value_dtype = tf.as_dtype(value_dtype)
        self._filename = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
        self._name = name or "text_file_init"
        self._attrs: dict[str, Any] = {
            "key_index": key_index,
            "value_index": value_index,
            "vocab_size": vocab_size,
            "delimiter": delimiter,
            "offset": value_index_offset,
        }

    def initialize(self, table: Table) -> tf.Operation:
        with tf.name_scope(self._name):
            filename = tf.convert_to_tensor(self._filename, tf.string, "asset_filepath")
            if not tf.executing_eagerly() and filename.op.type == "Const":
                tf.add_to_collection(tf.GraphKeys.ASSET_FILEPATHS, filename)
            return op(
                "InitializeTableFromTextFileV2", table.resource_handle, filename, **self._attrs
            )


class Table:
    """A sparse tensor of keys gives a sparse tensor of values."""

    def __init__(
        self,
        op_type: str,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        *inputs: Any,
        name: str,
        **attrs: Any,
    ) -> None:
        self.key_dtype = tf.as_dtype(key_dtype)
        self.value_dtype = tf.as_dtype(value_dtype)
        with tf.init_scope():
            self.default_value = tf.convert_to_tensor(default_value, value_dtype)
            if op_type != "HashTableV2" and self.default_value.shape.rank:
                op_type = op_type.replace("MutableHashTable", "MutableHashTableOfTensors")
                attrs["value_shape"] = self.default_value.shape
            dtypes = {"key_dtype": key_dtype, "value_dtype": value_dtype}
            self.resource_handle = op(
                op_type, *inputs, shared_name=own_name(None), **dtypes, **attrs, name=name
            )
            self.name: str = (
                name if tf.executing_eagerly() else self.resource_handle.op.name.rpartition("/")[2]
            )

    def _keys(self, keys: Any) -> tf.Tensor:
        if tf.is_tensor(keys) and keys.dtype.base_dtype is not self.key_dtype:
            raise TypeError(f"The table's keys are {self.key_dtype.name}, not {keys.dtype.name}")
        return tf.convert_to_tensor(keys, self.key_dtype)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        if isinstance(keys, tf.SparseTensor):
            return tf.SparseTensor(keys.indices, self.lookup(keys.values, name), keys.dense_shape)
        with tf.name_scope(name, f"{self.name}_Lookup", [self.resource_handle]):
            keys = self._keys(keys)
            values = op("LookupTableFindV2", self.resource_handle, keys, self.default_value)
        if values.shape.rank is None and not isinstance(self, DenseHashTable):
            values.set_shape(keys.shape.concatenate(self.default_value.shape))
        return values

    __getitem__ = lookup

    def size(self, name: str | None = None) -> tf.Tensor:
        return op("LookupTableSizeV2", self.resource_handle, name=name)

    def export(self, name: str | None = None) -> Any:
        """All keys and all values."""
        return op(
            "LookupTableExportV2",
            self.resource_handle,
            Tkeys=self.key_dtype,
            Tvalues=self.value_dtype,
            name=name,
        )


class StaticHashTable(Table):
    def __init__(self, initializer: Any, default_value: Any, name: str | None = None) -> None:
        super().__init__(
            "HashTableV2",
            initializer.key_dtype,
            initializer.value_dtype,
            default_value,
            name=name or "hash_table",
        )
        with tf.init_scope():
            self.init = self.initializer = initializer.initialize(self)
            if not tf.executing_eagerly():
                tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, self.initializer)


class _Mutable(Table):
    def insert(self, keys: Any, values: Any, name: str | None = None) -> tf.Operation:
        values = tf.convert_to_tensor(values, self.value_dtype)
        return op("LookupTableInsertV2", self.resource_handle, self._keys(keys), values, name=name)

    def remove(self, keys: Any, name: str | None = None) -> tf.Operation:
        return op("LookupTableRemoveV2", self.resource_handle, self._keys(keys), name=name)

    insert_or_assign = insert
    erase = remove


class MutableHashTable(_Mutable):
    """A Saver does not save it; export() and insert() can."""

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
    ) -> None:
        super().__init__("MutableHashTableV2", key_dtype, value_dtype, default_value, name=name)


class DenseHashTable(_Mutable):
    """Two keys are set aside, to mark buckets without an entry. A Saver does not save it."""

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        empty_key: Any,
        deleted_key: Any,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
    ) -> None:
        entries = key_dtype, value_dtype, default_value, empty_key, deleted_key
        super().__init__(
            "MutableDenseHashTableV2", *entries, initial_num_buckets=initial_num_buckets, name=name
        )


class IdTableWithHashBuckets:
    """Gives a key that `table` lacks one of the `num_oov_buckets` ids that follow the table's."""

    def __init__(
        self,
        table: StaticHashTable | None,
        num_oov_buckets: int,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        if num_oov_buckets < (0 if table else 1):
            raise ValueError(f"num_oov_buckets cannot be {num_oov_buckets}")
        self._table = table
        self._buckets = num_oov_buckets
        self.name = name or "string_to_index"
        self.key_dtype = tf.as_dtype(key_dtype or (table.key_dtype if table else tf.string))
        self.value_dtype = tf.int64

    @property
    def initializer(self) -> tf.Operation:
        return self._table.initializer if self._table else tf.no_op()

    init = initializer

    def size(self, name: str | None = None) -> tf.Tensor:
        return tf.add(
            self._table.size() if self._table else tf.constant(0, tf.int64), self._buckets, name
        )

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        if isinstance(keys, tf.SparseTensor):
            return tf.SparseTensor(keys.indices, self.lookup(keys.values, name), keys.dense_shape)
        with tf.name_scope(name, f"{self.name}_Lookup", [keys]):
            keys = tf.convert_to_tensor(keys, self.key_dtype)
            known = self._table and self._table.lookup(tf.cast(keys, self._table.key_dtype))
            if self._buckets == 0:
                return known
            texts = keys if keys.dtype is tf.string else op("AsString", keys)
            buckets = op("StringToHashBucketFast", texts, num_buckets=self._buckets)
            if self._table is None:
                return buckets
            return tf.where(
                tf.equal(known, self._table.default_value), buckets + self._table.size(), known
            )

    __getitem__ = lookup


class StaticVocabularyTable(IdTableWithHashBuckets):
    def __init__(
        self,
        initializer: Any,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError(f"num_oov_buckets must be greater than zero, but is {num_oov_buckets}")
        table = initializer and StaticHashTable(initializer, -1)
        super().__init__(table, num_oov_buckets, name, lookup_key_dtype)
