"""Whole files, and strings to and from tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import either

decode_base64 = wrap("DecodeBase64")
decode_compressed = wrap("DecodeCompressed")
encode_base64 = wrap("EncodeBase64")
matching_files = wrap("MatchingFiles")
parse_tensor = wrap("ParseTensor")
read_file = wrap("ReadFile")
serialize_tensor = wrap("SerializeTensor")
write_file = wrap("WriteFile")


def decode_raw(
    input_bytes: Any = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: Any = None,
    fixed_length: Any = None,
) -> tf.Tensor:
    text = either(input_bytes, bytes, "input_bytes")
    if out_type is None:
        raise ValueError("decode_raw needs an `out_type`")
    op_type, length = (
        ("DecodeRaw", []) if fixed_length is None else ("DecodePaddedRaw", [fixed_length])
    )
    return op(op_type, text, *length, out_type=out_type, little_endian=little_endian, name=name)


def csv_defaults(record_defaults: Sequence[Any]) -> list[tf.Tensor]:
    """A dtype stands for no default."""
    return [
        tf.constant([], each) if isinstance(each, tf.DType) else tf.convert_to_tensor(each)
        for each in record_defaults
    ]


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[tf.Tensor]:
    with tf.name_scope(name, "DecodeCSV", [records]) as scope:
        return op(
            "DecodeCSV",
            records,
            csv_defaults(record_defaults),
            field_delim=field_delim,
            use_quote_delim=use_quote_delim,
            na_value=na_value,
            select_cols=select_cols,
            name=scope,
        )


def _parts(sp_input: Any) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    sparse = tf.SparseTensor.from_value(sp_input)
    return sparse.indices, sparse.values, sparse.dense_shape


def serialize_sparse(sp_input: Any, name: str | None = None, out_type: Any = None) -> tf.Tensor:
    return op("SerializeSparse", *_parts(sp_input), out_type=out_type, name=name)


def serialize_many_sparse(
    sp_input: Any, name: str | None = None, out_type: Any = None
) -> tf.Tensor:
    return op("SerializeManySparse", *_parts(sp_input), out_type=out_type, name=name)


def deserialize_many_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> tf.SparseTensor:
    indices, values, shape = op("DeserializeManySparse", serialized_sparse, dtype=dtype, name=name)
    indices.set_shape([None, rank])
    shape.set_shape([rank])
    return tf.SparseTensor(indices, values, shape)
