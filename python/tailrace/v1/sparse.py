"""Functions of SparseTensors. Most need the indices in row-major order, which `reorder` gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.composite import SparseTensor, SparseTensorValue
from tailrace.v1._core.namespace import either, lazy_attributes

__getattr__ = lazy_attributes(__name__, {"": "SparseTensor placeholder=sparse_placeholder"})

_SPARSE = SparseTensor, SparseTensorValue
# The key that TensorFlow's hashed crosses start from, and so trained models.
_HASH_KEY = 0xDECAFCAFFE


def _sparse(value: Any) -> SparseTensor:
    if not isinstance(value, _SPARSE):
        raise TypeError(f"Input must be a SparseTensor, but is {value!r}")
    return SparseTensor.from_value(value)


def _parts(value: Any) -> list[tf.Tensor]:
    return _sparse(value)._parts()


def _columns(values: Any) -> list[list[tf.Tensor]]:
    """All the indices, all the values and all the shapes."""
    parts = [_parts(each) for each in values]
    return [[each[i] for each in parts] for i in range(3)]


def _shaped(like: SparseTensor, indices: Any, values: Any) -> SparseTensor:
    result = SparseTensor(indices, values, like.dense_shape)
    result.set_shape(like.shape)
    return result


def _scattered(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> tf.Tensor:
    """tf.sparse_to_dense"""
    inputs = sparse_indices, output_shape, sparse_values, default_value
    return op("SparseToDense", *inputs, validate_indices=validate_indices, name=name)


_mostly_zero_matmul = wrap("SparseMatMul")


def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> tf.Tensor:
    x = _sparse(sp_input)
    default = tf.zeros([], x.dtype) if default_value is None else default_value
    dense = _scattered(x.indices, x.dense_shape, x.values, default, validate_indices, name)
    dense.set_shape(x.shape)
    return dense


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    with tf.name_scope(name, "dense_to_sparse", [tensor]):
        tensor = tf.convert_to_tensor(tensor)
        indices = tf.where(tf.not_equal(tensor, tf.zeros([], tensor.dtype)))
        return SparseTensor(
            indices, tf.gather_nd(tensor, indices), tf.shape(tensor, None, tf.int64)
        )


def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = tf.float32, name: str | None = None
) -> SparseTensor:
    with tf.name_scope(name, "eye", [num_rows, num_columns]):
        dims = tf.to_int64([num_rows, num_rows if num_columns is None else num_columns])
        places = tf.range(tf.reduce_min(dims))
        return SparseTensor(tf.stack([places, places], 1), tf.ones_like(places, dtype), dims)


def matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> tf.Tensor:
    adjoints = {"adjoint_a": adjoint_a, "adjoint_b": adjoint_b}
    return op("SparseTensorDenseMatMul", *_parts(sp_a), b, name=name, **adjoints)


sparse_dense_matmul = matmul


def add(a: Any, b: Any, threshold: Any = None, thresh: Any = None) -> Any:
    """Dense, if either of them is."""
    if not (isinstance(a, _SPARSE) and isinstance(b, _SPARSE)):
        sparse, dense = (a, b) if isinstance(a, _SPARSE) else (b, a)
        return op("SparseTensorDenseAdd", *_parts(sparse), dense)
    a, least = _sparse(a), either(threshold, thresh, "threshold")
    least = tf.convert_to_tensor(0 if least is None else least, a.dtype.real_dtype)
    return _shaped(a, *op("SparseAdd", *_parts(a), *_parts(b), least)[:2])


def maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    return _shaped(
        _sparse(sp_a), *op("SparseSparseMaximum", *_parts(sp_a), *_parts(sp_b), name=name)
    )


def minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    return _shaped(
        _sparse(sp_a), *op("SparseSparseMinimum", *_parts(sp_a), *_parts(sp_b), name=name)
    )


def softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    x = _sparse(sp_input)
    return x.with_values(op("SparseSoftmax", *_parts(x), name=name))


def _reduction(op_type: str) -> Callable[..., Any]:
    def reduce(
        sp_input: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        reduction_axes: Any = None,
        keep_dims: bool | None = None,
    ) -> Any:
        x, axis = _sparse(sp_input), either(axis, reduction_axes, "axis")
        axis = tf.range(tf.rank(x)) if axis is None else axis
        result = op(op_type, *_parts(x), axis, keep_dims=either(keepdims, keep_dims, "keepdims"))
        return SparseTensor(*result) if isinstance(result, tuple) else result

    return reduce


reduce_sum = _reduction("SparseReduceSum")
reduce_max = _reduction("SparseReduceMax")
reduce_sum_sparse = _reduction("SparseReduceSumSparse")
reduce_max_sparse = _reduction("SparseReduceMaxSparse")


def _by_segment(op_type: str) -> Callable[..., tf.Tensor]:
    def reduce(
        data: Any, indices: Any, segment_ids: Any, name: str | None = None, num_segments: Any = None
    ) -> tf.Tensor:
        if num_segments is None:
            return op(op_type, data, indices, segment_ids, name=name)
        return op(f"{op_type}WithNumSegments", data, indices, segment_ids, num_segments, name=name)

    return reduce


segment_sum = _by_segment("SparseSegmentSum")
segment_mean = _by_segment("SparseSegmentMean")
segment_sqrt_n = _by_segment("SparseSegmentSqrtN")


def concat(
    axis: int | None = None,
    sp_inputs: Any = (),
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: int | None = None,
    expand_nonconcat_dims: bool = False,
) -> SparseTensor:
    axis = either(axis, concat_dim, "axis")
    if len(sp_inputs) == 1:
        return _sparse(sp_inputs[0])
    indices, values, shapes = _columns(sp_inputs)
    if expand_nonconcat_dim or expand_nonconcat_dims:
        is_joined = tf.one_hot(axis % tf.size(shapes[0]), tf.size(shapes[0]), True, False)
        shapes = [tf.where(is_joined, own, tf.reduce_max(shapes, 0)) for own in shapes]
    return SparseTensor(*op("SparseConcat", indices, values, shapes, concat_dim=axis, name=name))


def split(
    *,
    sp_input: Any,
    num_split: int,
    axis: Any = None,
    name: str | None = None,
    split_dim: Any = None,
) -> list[SparseTensor]:
    axis = either(axis, split_dim, "axis")
    columns = op("SparseSplit", axis, *_parts(sp_input), num_split=num_split, name=name)
    return list(map(SparseTensor, *columns))


def slice(sp_input: Any, start: Any, size: Any, name: str | None = None) -> SparseTensor:
    return SparseTensor(*op("SparseSlice", *_parts(sp_input), start, size, name=name))


def reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    x = _sparse(sp_input)
    return _shaped(x, *op("SparseReorder", *_parts(x), name=name))


def reshape(sp_input: Any, shape: Any, name: str | None = None) -> SparseTensor:
    x = _sparse(sp_input)
    indices, dims = op("SparseReshape", x.indices, x.dense_shape, tf.to_int64(shape), name=name)
    result = SparseTensor(indices, x.values, dims)
    if (known := tf.get_static_value(tf.convert_to_tensor(shape))) is not None:
        size, others = x.shape.num_elements(), -int(known.prod())
        rest = size // others if size is not None and others > 0 else None
        result.set_shape([rest if dim == -1 else dim for dim in known])
    return result


def expand_dims(sp_input: Any, axis: Any = None, name: str | None = None) -> SparseTensor:
    x = _sparse(sp_input)
    at = (-1 if axis is None else axis) % (tf.rank(x) + 1)
    dims = tf.concat([x.dense_shape[:at], [1], x.dense_shape[at:]], 0)
    return reshape(x, dims, name)


def transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    with tf.name_scope(name, "SparseTranspose"):
        x = _sparse(sp_input)
        order = tf.range(tf.rank(x))[::-1] if perm is None else perm
        indices, dims = tf.gather(x.indices, order, axis=1), tf.gather(x.dense_shape, order)
        return reorder(SparseTensor(indices, x.values, dims))


def retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    x = _sparse(sp_input)
    return _shaped(x, tf.boolean_mask(x.indices, to_retain), tf.boolean_mask(x.values, to_retain))


def reset_shape(sp_input: Any, new_shape: Any = None) -> SparseTensor:
    """To a larger shape or, without one, to the smallest that holds its elements."""
    x = _sparse(sp_input)
    if new_shape is None:
        return SparseTensor(x.indices, x.values, tf.maximum(tf.reduce_max(x.indices, 0) + 1, 0))
    dims = tf.to_int64(new_shape)
    with tf.control_dependencies([tf.assert_less_equal(x.dense_shape, dims)]):
        return SparseTensor(tf.identity(x.indices), x.values, dims)


def fill_empty_rows(
    sp_input: Any, default_value: Any, name: str | None = None
) -> tuple[SparseTensor, tf.Tensor]:
    """Also gives which rows were empty."""
    x = _sparse(sp_input)
    indices, values, were_empty, _ = op("SparseFillEmptyRows", *_parts(x), default_value, name=name)
    return _shaped(x, indices, values), were_empty


def merge(
    sp_ids: Any,
    sp_values: Any,
    vocab_size: Any,
    name: str | None = None,
    already_sorted: bool = False,
) -> SparseTensor:
    """The values, with the ids in place of their last coordinate. Each may be a list of several."""
    with tf.name_scope(name, "SparseMerge"):
        ids = [_sparse(each) for each in (sp_ids if isinstance(sp_ids, list) else [sp_ids])]
        last = [tf.to_int64(each.values)[:, None] for each in ids]
        dims = tf.concat([ids[0].dense_shape[:-1], tf.reshape(tf.to_int64(vocab_size), [-1])], 0)
        indices = tf.concat([ids[0].indices[:, :-1], *last], 1)
        merged = SparseTensor(indices, _sparse(sp_values).values, dims)
        return merged if already_sorted else reorder(merged)


def to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> tf.Tensor:
    x = _sparse(sp_input)
    present = merge(
        x, x.with_values(tf.ones_like(x.values, tf.bool)), vocab_size, already_sorted=True
    )
    return to_dense(present, False, validate_indices=False, name=name)


def mask(a: tf.IndexedSlices, mask_indices: Any, name: str | None = None) -> tf.IndexedSlices:
    with tf.name_scope(name, "sparse_mask"):
        indices, places = tf.setdiff1d(a.indices, mask_indices)
        return tf.IndexedSlices(tf.gather(a.values, places), indices, a.dense_shape)


def _crossed(inputs: Any, name: str | None, **attrs: Any) -> SparseTensor:
    def widened(values: Any) -> tf.Tensor:
        values = tf.convert_to_tensor(values)
        return values if values.dtype is tf.string else tf.to_int64(values)

    indices, values, shapes = _columns(each for each in inputs if isinstance(each, _SPARSE))
    dense = [widened(each) for each in inputs if not isinstance(each, _SPARSE)]
    values = list(map(widened, values))
    are_text = all(each.dtype is tf.string for each in values + dense)
    attrs["internal_type"] = tf.string if are_text else tf.int64
    attrs["out_type"] = tf.int64 if attrs["hashed_output"] else tf.string
    return SparseTensor(*op("SparseCross", indices, values, shapes, dense, name=name, **attrs))


def cross(inputs: Any, name: str | None = None) -> SparseTensor:
    return _crossed(inputs, name, hashed_output=False, num_buckets=0, hash_key=_HASH_KEY)


def cross_hashed(
    inputs: Any, num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    key = hash_key or _HASH_KEY
    return _crossed(inputs, name, hashed_output=True, num_buckets=num_buckets, hash_key=key)
