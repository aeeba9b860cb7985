"""Looking up rows of a table, which may be in several shards."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op


def _gather_sharded(shards: list[Any], ids: tf.Tensor, strategy: str) -> tf.Tensor:
    count, flat = len(shards), tf.reshape(ids, [-1])
    if strategy == "mod":
        homes, rows = flat % count, flat // count
    elif strategy == "div":
        sizes = tf.cast(tf.stack([tf.shape(shard)[0] for shard in shards]), flat.dtype)
        homes = tf.searchsorted(tf.cumsum(sizes), flat, side="right")
        rows = flat - tf.gather(tf.cumsum(sizes, exclusive=True), homes)
    else:
        raise ValueError(f"partition_strategy must be 'mod' or 'div', not {strategy!r}")
    homes = tf.cast(homes, tf.int32)
    places = tf.dynamic_partition(tf.range(tf.size(flat)), homes, count)
    found = list(map(tf.gather, shards, tf.dynamic_partition(rows, homes, count)))
    shape = tf.concat([tf.shape(ids), tf.shape(shards[0])[1:]], 0)
    result = tf.reshape(tf.dynamic_stitch(places, found), shape)
    result.set_shape(ids.shape.concatenate(found[0].shape[1:]))
    return result


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> tf.Tensor:
    shards = params if isinstance(params, list) else [params]
    if params is None or not shards:
        raise ValueError("embedding_lookup needs at least one table")
    with tf.name_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        ids = tf.convert_to_tensor(ids, name="ids")
        if len(shards) == 1:
            rows = tf.gather(shards[0], ids, name=scope)
        else:
            rows = _gather_sharded(shards, ids, partition_strategy)
        if max_norm is not None:
            rows = tf.clip_by_norm(rows, max_norm, tf.range(tf.rank(ids), tf.rank(rows)))
        return tf.identity(rows)


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> tf.Tensor:
    """For each row of `sp_ids`, the "sum", "mean" or "sqrtn" of the rows that it names."""
    reducers = {"sum": "Sum", "mean": "Mean", "sqrtn": "SqrtN"}
    if (combiner := combiner or "mean") not in reducers:
        raise ValueError(f"combiner must be 'mean', 'sqrtn' or 'sum', not {combiner!r}")
    if not isinstance(sp_ids, tf.SparseTensor):
        raise TypeError(f"sp_ids must be a SparseTensor, not {sp_ids!r}")
    with tf.name_scope(name, "embedding_lookup_sparse", [params, sp_ids]) as scope:
        segments = tf.cast(sp_ids.indices[:, 0], tf.int32)
        ids, places = tf.unique(sp_ids.values)
        rows = embedding_lookup(params, ids, partition_strategy, max_norm=max_norm)
        if sp_weights is None:
            return op(f"SparseSegment{reducers[combiner]}", rows, places, segments, name=scope)
        column = [-1] + [1] * (len(rows.shape) - 1)
        weights = tf.reshape(tf.cast(sp_weights.values, rows.dtype), column)
        sums = tf.segment_sum(tf.gather(rows, places) * weights, segments)
        if combiner == "sum":
            return tf.identity(sums, scope)
        if combiner == "mean":
            return tf.div_no_nan(sums, tf.segment_sum(weights, segments), scope)
        return tf.div_no_nan(sums, tf.sqrt(tf.segment_sum(tf.square(weights), segments)), scope)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> tf.Tensor:
    """Skips negative ids and weights. A row with none left gives `default_id`'s, or else zeros."""
    with tf.name_scope(name, "embedding_lookup", [embedding_weights, sparse_ids]):
        outer = sparse_ids.dense_shape[:-1]
        matrix = [tf.reduce_prod(outer), sparse_ids.dense_shape[-1]]
        indices, shape = op("SparseReshape", sparse_ids.indices, sparse_ids.dense_shape, matrix)
        is_valid = sparse_ids.values >= 0
        if sparse_weights is not None and combiner != "sum":
            is_valid &= sparse_weights.values > 0
        indices = tf.boolean_mask(indices, is_valid)

        def filled(values: tf.Tensor, default: Any) -> tuple[tf.SparseTensor, tf.Tensor]:
            parts = op(
                "SparseFillEmptyRows", indices, tf.boolean_mask(values, is_valid), shape, default
            )
            return tf.SparseTensor(parts[0], parts[1], shape), parts.empty_row_indicator

        ids, is_empty = filled(sparse_ids.values, default_id or 0)
        weights = None if sparse_weights is None else filled(sparse_weights.values, 1)[0]
        rows = embedding_lookup_sparse(
            embedding_weights, ids, weights, partition_strategy, None, combiner, max_norm
        )
        if default_id is None:
            rows = tf.where(is_empty, tf.zeros_like(rows), rows)
        result = tf.reshape(rows, tf.concat([tf.cast(outer, tf.int32), tf.shape(rows)[1:]], 0))
        result.set_shape(sparse_ids.shape[:-1].concatenate(rows.shape[1:]))
        return result
