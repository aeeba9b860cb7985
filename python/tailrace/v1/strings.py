"""Ops on strings of bytes."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import either, lazy_attributes

__getattr__ = lazy_attributes(__name__)

as_string = wrap("AsString")
join = wrap("StringJoin")
lower = wrap("StringLower")
regex_full_match = wrap("RegexFullMatch")
regex_replace = wrap("RegexReplace")
strip = wrap("StringStrip")
to_hash_bucket = wrap("StringToHashBucket", input="string_tensor")
to_hash_bucket_fast = wrap("StringToHashBucketFast")
to_hash_bucket_strong = wrap("StringToHashBucketStrong")
to_number = wrap("StringToNumber", input="string_tensor")
unicode_transcode = wrap("UnicodeTranscode")
unsorted_segment_join = wrap("UnsortedSegmentJoin")
upper = wrap("StringUpper")


def length(input: Any, name: str | None = None, unit: str = "BYTE") -> tf.Tensor:
    return op("StringLength", input, unit=unit, name=name)


def substr(
    input: Any, pos: Any, len: Any, name: str | None = None, unit: str = "BYTE"
) -> tf.Tensor:
    return op("Substr", input, pos, len, unit=unit, name=name)


def format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> tf.Tensor:
    tensors = [inputs] if tf.is_tensor(inputs) else inputs
    return op(
        "StringFormat",
        tensors,
        template=template,
        placeholder=placeholder,
        summarize=summarize,
        name=name,
    )


def reduce_join(
    inputs: Any,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> tf.Tensor:
    axis, keeps = either(axis, reduction_indices, "axis"), either(keepdims, keep_dims, "keepdims")
    with tf.name_scope(name, "ReduceJoin", [inputs]):
        inputs = tf.convert_to_tensor(inputs)
        if axis is None:
            rank = inputs.shape.rank
            axis = tf.range(tf.rank(inputs)) if rank is None else list(range(rank))
        return op("ReduceJoin", inputs, axis, keep_dims=keeps, separator=separator)


def _check_sparse(result_type: str) -> None:
    if result_type != "SparseTensor":
        raise ValueError(f"The result can only be a SparseTensor, and not a {result_type}")


def split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> tf.SparseTensor:
    """Cuts a vector of strings as Python's str.split does."""
    _check_sparse(result_type)
    texts = tf.convert_to_tensor(either(input, source, "input"), tf.string)
    texts = texts[None] if texts.shape.rank == 0 else texts
    return tf.SparseTensor(
        *op("StringSplitV2", texts, "" if sep is None else sep, maxsplit=maxsplit, name=name)
    )


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> tf.SparseTensor:
    """Cuts at each of the bytes of `sep`, by default a space; if it is empty, between all bytes."""
    _check_sparse(result_type)
    sep = either(sep, delimiter, "sep")
    return tf.SparseTensor(
        *op("StringSplit", source, " " if sep is None else sep, skip_empty=skip_empty, name=name)
    )
