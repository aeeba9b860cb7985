"""Serialized Example and SequenceExample messages to dicts of tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.namespace import as_list


class FixedLenFeature(NamedTuple):
    """A dense tensor. Without a default, every example must have it."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of dense tensors of that shape. A batch is padded with the default."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """A list of any length, as a sparse tensor."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A sparse tensor whose indices and values are features of their own."""

    index_key: Any
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False


def _shape_of(key: str, feature: Any) -> tf.TensorShape:
    shape = tf.TensorShape(feature.shape)
    if not shape.is_fully_defined():
        raise ValueError(
            f"The feature '{key}' has the partly known shape {shape}; see FixedLenSequenceFeature"
        )
    return shape


class _Columns:
    """Features as the ops take them: sparse and dense ones apart, each sorted by key."""

    def __init__(self, features: Mapping[str, Any] | None) -> None:
        self._features = features or {}
        self.sparse: dict[str, Any] = {}
        self.dense: dict[str, Any] = {}
        for key, feature in sorted(self._features.items()):
            if isinstance(feature, VarLenFeature):
                self.sparse[key] = feature.dtype
            elif isinstance(feature, SparseFeature):
                self.sparse |= dict.fromkeys(as_list(feature.index_key), tf.int64)
                self.sparse[feature.value_key] = feature.dtype
            elif isinstance(feature, (FixedLenFeature, FixedLenSequenceFeature)):
                self.dense[key] = feature
            else:
                raise ValueError(f"'{key}' is not described by a feature, but by {feature!r}")

    def keys(self) -> list[tf.Tensor]:
        """The sparse, dense and ragged ones."""
        return [tf.constant(list(keys), tf.string) for keys in (self.sparse, self.dense, ())]

    def shapes(self) -> list[tf.TensorShape]:
        return [_shape_of(key, feature) for key, feature in self.dense.items()]

    def defaults(self) -> list[tf.Tensor]:
        tensors = []
        for (key, feature), shape in zip(self.dense.items(), self.shapes(), strict=True):
            default, is_sequence = (
                feature.default_value,
                isinstance(feature, FixedLenSequenceFeature),
            )
            if is_sequence and not feature.allow_missing:
                raise ValueError(f"In an Example, the sequence '{key}' needs allow_missing=True")
            if default is None:
                tensors.append(tf.zeros([] if is_sequence else [0], feature.dtype))
            else:
                value = tf.convert_to_tensor(default, feature.dtype)
                tensors.append(tf.reshape(value, [] if is_sequence else shape.as_list()))
        return tensors

    def results(
        self, sparse_parts: Sequence[list[tf.Tensor]], dense: list[tf.Tensor]
    ) -> dict[str, Any]:
        parsed: dict[str, Any] = dict(
            zip(self.sparse, map(tf.SparseTensor, *sparse_parts), strict=True)
        )
        parsed |= zip(self.dense, dense, strict=True)
        return {
            key: _assembled(feature, parsed) if isinstance(feature, SparseFeature) else parsed[key]
            for key, feature in sorted(
                self._features.items(), key=lambda item: (item[0] in self.dense, item[0])
            )
        }


def _assembled(feature: SparseFeature, parsed: Mapping[str, tf.SparseTensor]) -> tf.SparseTensor:
    values = parsed[feature.value_key]
    positions = [parsed[key].values[:, None] for key in as_list(feature.index_key)]
    indices = tf.concat([values.indices[:, :-1], *positions], 1)
    shape = tf.concat([values.dense_shape[:-1], tf.constant(as_list(feature.size), tf.int64)], 0)
    if feature.already_sorted:
        return tf.SparseTensor(indices, values.values, shape)
    ordered = op("SparseReorder", indices, values.values, shape)
    return tf.SparseTensor(ordered.output_indices, ordered.output_values, shape)


def parse_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """For a vector of examples, each result has a first axis more."""
    if not features:
        raise ValueError("`features` must name at least one feature")
    columns = _Columns(features)
    shapes = [
        tf.TensorShape([None] * isinstance(feature, FixedLenSequenceFeature)).concatenate(shape)
        for feature, shape in zip(columns.dense.values(), columns.shapes(), strict=True)
    ]
    with tf.name_scope(name, "ParseExample", [serialized]):
        parts = op(
            "ParseExampleV2",
            serialized,
            [] if example_names is None else example_names,
            *columns.keys(),
            columns.defaults(),
            num_sparse=len(columns.sparse),
            sparse_types=columns.sparse.values(),
            ragged_value_types=[],
            ragged_split_types=[],
            dense_shapes=shapes,
        )
        return columns.results(parts[:3], parts.dense_values)


def _single(serialized: Any) -> tf.Tensor:
    tensor = tf.convert_to_tensor(serialized, tf.string, "serialized")
    if tensor.shape.rank not in (0, None):
        raise ValueError(f"Input serialized must be a scalar, but has shape {tensor.shape}")
    return tensor if tensor.shape else tf.reshape(tensor, [])


def parse_single_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    with tf.name_scope(name, "ParseSingleExample", [serialized]):
        return parse_example(_single(serialized), features, None, example_names)


def parse_sequence_example(
    serialized: Any,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_names: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, tf.Tensor]]:
    """The context, the feature lists, and the lengths of the dense ones among those."""
    if not context_features and not sequence_features:
        raise ValueError("Give `context_features`, `sequence_features` or both")
    context, lists = _Columns(context_features), _Columns(sequence_features)
    if any(
        isinstance(feature, FixedLenSequenceFeature) for feature in context.dense.values()
    ) or any(isinstance(feature, FixedLenFeature) for feature in lists.dense.values()):
        raise ValueError(
            "The context takes FixedLenFeature, and the sequences FixedLenSequenceFeature"
        )
    with tf.name_scope(name, "ParseSequenceExample", [serialized]):
        parts = op(
            "ParseSequenceExampleV2",
            serialized,
            [] if example_names is None else example_names,
            *context.keys(),
            *lists.keys(),
            [bool(feature.allow_missing) for feature in lists.dense.values()],
            context.defaults(),
            Ncontext_sparse=len(context.sparse),
            context_sparse_types=context.sparse.values(),
            context_dense_shapes=context.shapes(),
            Nfeature_list_sparse=len(lists.sparse),
            feature_list_sparse_types=lists.sparse.values(),
            Nfeature_list_dense=len(lists.dense),
            feature_list_dense_types=[feature.dtype for feature in lists.dense.values()],
            feature_list_dense_shapes=lists.shapes(),
        )
        return (
            context.results(parts[:3], parts.context_dense_values),
            lists.results(parts[6:9], parts.feature_list_dense_values),
            dict(zip(lists.dense, parts.feature_list_dense_lengths, strict=True)),
        )


def parse_single_sequence_example(
    serialized: Any,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    with tf.name_scope(name, "ParseSingleSequenceExample", [serialized]):
        return parse_sequence_example(
            _single(serialized), context_features, sequence_features, example_name
        )[:2]
