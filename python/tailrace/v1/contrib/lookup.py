"""Vocabularies as tables, and the older names for tf.lookup."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import either, lazy_attributes
from tailrace.v1.lookup import (
    IdTableWithHashBuckets,
    KeyValueTensorInitializer,
    StaticHashTable,
    TextFileIndex,
    TextFileInitializer,
)

__getattr__ = lazy_attributes(
    __name__, {"lookup": "MutableHashTable MutableDenseHashTable=DenseHashTable"}
)


class HashTable(StaticHashTable):
    def __init__(
        self,
        initializer: Any,
        default_value: Any,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(initializer, default_value, name)


def _stored(key_dtype: Any) -> tf.DType:
    return tf.int64 if tf.as_dtype(key_dtype).is_integer else tf.string


def _ids(initializer: Any, default_value: int, num_oov_buckets: int, key_dtype: Any) -> Any:
    table = StaticHashTable(initializer, default_value)
    if num_oov_buckets == 0 and table.key_dtype is tf.as_dtype(key_dtype):
        return table
    return IdTableWithHashBuckets(table, num_oov_buckets, key_dtype=key_dtype)


def index_table_from_file(
    vocabulary_file: Any,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    *,
    key_dtype: Any = tf.string,
    name: str | None = None,
    key_column_index: int = TextFileIndex.WHOLE_LINE,
    value_column_index: int = TextFileIndex.LINE_NUMBER,
    delimiter: str = "\t",
) -> Any:
    """From each line to its number."""
    with tf.name_scope(name, "string_to_index"):
        columns = _stored(key_dtype), key_column_index, tf.int64, value_column_index
        initializer = TextFileInitializer(
            vocabulary_file, *columns, vocab_size, delimiter, "table_init"
        )
        return _ids(initializer, default_value, num_oov_buckets, key_dtype)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = TextFileIndex.LINE_NUMBER,
    value_column_index: int = TextFileIndex.WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    with tf.name_scope(name, "index_to_string"):
        columns = tf.int64, key_column_index, tf.string, value_column_index
        return StaticHashTable(
            TextFileInitializer(vocabulary_file, *columns, vocab_size, delimiter, "table_init"),
            default_value,
        )


def _numbered(mapping: Any, dtype: Any) -> tuple[tf.Tensor, tf.Tensor]:
    if mapping is None:
        raise ValueError("The vocabulary must be given")
    words = tf.cast(tf.convert_to_tensor(mapping), dtype)
    return words, tf.cast(tf.range(tf.size(words)), tf.int64)


def index_table_from_tensor(
    mapping: Any = None,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    *,
    dtype: Any = tf.string,
    name: str | None = None,
    vocabulary_list: Any = None,
) -> Any:
    with tf.init_scope(), tf.name_scope(name, "string_to_index"):
        words, ids = _numbered(either(mapping, vocabulary_list, "mapping"), _stored(dtype))
        return _ids(
            KeyValueTensorInitializer(words, ids, name="table_init"),
            default_value,
            num_oov_buckets,
            dtype,
        )


def index_to_string_table_from_tensor(
    mapping: Any = None,
    default_value: Any = "UNK",
    name: str | None = None,
    vocabulary_list: Any = None,
) -> StaticHashTable:
    with tf.init_scope(), tf.name_scope(name, "index_to_string"):
        words, ids = _numbered(either(mapping, vocabulary_list, "mapping"), tf.string)
        return StaticHashTable(
            KeyValueTensorInitializer(ids, words, name="table_init"), default_value
        )


def string_to_index(
    tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None
) -> Any:
    return index_table_from_tensor(mapping, 0, default_value, name=name).lookup(tensor)


def index_to_string(
    tensor: Any, mapping: Any, default_value: Any = "UNK", name: str | None = None
) -> Any:
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)


string_to_index_table_from_file = index_table_from_file
string_to_index_table_from_tensor = index_table_from_tensor
