"""Batches, through a queue that a QueueRunner fills.

Tensors come as a list or a dict, and may be sparse. With `enqueue_many`, each is already a batch.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._ops import parsing
from tailrace.v1.queue import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from tailrace.v1.train._producers import check_in_graph
from tailrace.v1.train.queue_runner import QueueRunner, add_queue_runner


def _values(tensors: Any) -> list[Any]:
    values = (
        [tensors[key] for key in sorted(tensors, key=str)]
        if isinstance(tensors, Mapping)
        else list(tensors)
    )
    if not values:
        raise ValueError("There must be at least one tensor to batch")
    return [tf.convert_to_tensor_or_sparse_tensor(value) for value in values]


def _stored(value: Any, many: bool) -> tf.Tensor:
    if not isinstance(value, tf.SparseTensor):
        return value
    return parsing.serialize_many_sparse(value) if many else parsing.serialize_sparse(value)


def _restored(batch: tf.Tensor, original: Any, many: bool) -> Any:
    if not isinstance(original, tf.SparseTensor):
        return batch
    rank = original.shape.rank
    return parsing.deserialize_many_sparse(
        batch, original.dtype, None if rank is None else rank + (not many)
    )


def _enqueue(queue: QueueBase, tensors: list[tf.Tensor], keep: Any, many: bool) -> Any:
    put = queue.enqueue_many if many else queue.enqueue
    if keep is True:
        return put(tensors)
    keep = tf.convert_to_tensor(keep, tf.bool)
    if many and keep.shape.rank == 1:
        return put([tf.boolean_mask(tensor, keep) for tensor in tensors])
    return tf.cond(keep, lambda: put(tensors), tf.no_op)


def _row_shapes(sources: list[list[tf.Tensor]], many: bool) -> list[tf.TensorShape]:
    def row_shape(tensor: tf.Tensor) -> tf.TensorShape:
        return tensor.shape.with_rank_at_least(1)[1:] if many and tensor.shape else tensor.shape

    return [
        functools.reduce(tf.TensorShape.merge_with, map(row_shape, column))
        for column in zip(*sources, strict=True)
    ]


def _batches(
    sources: Sequence[Any],
    threads_each: int,
    keep: Any,
    size: Any,
    many: bool,
    shapes: Any,
    allows_smaller: bool,
    make_queue: Callable[[list[tf.DType], list[tf.TensorShape]], QueueBase],
    scope: str,
) -> Any:
    check_in_graph()
    originals = [_values(source) for source in sources]
    stored = [[_stored(value, many) for value in values] for values in originals]
    shapes = _row_shapes(stored, many) if shapes is None else list(map(tf.TensorShape, shapes))
    queue = make_queue([tensor.dtype for tensor in stored[0]], shapes)
    add_queue_runner(
        QueueRunner(
            queue, [_enqueue(queue, tensors, keep, many) for tensors in stored] * threads_each
        )
    )
    taken = (queue.dequeue_up_to if allows_smaller else queue.dequeue_many)(size, scope)
    batches = [
        _restored(batch, original, many)
        for batch, original in zip(tf.nest.flatten(taken), originals[0], strict=True)
    ]
    if isinstance(sources[0], Mapping):
        return dict(zip(sorted(sources[0], key=str), batches, strict=True))
    return batches[0] if len(batches) == 1 else batches


def _check_known(shapes: list[tf.TensorShape]) -> None:
    if not all(shape.is_fully_defined() for shape in shapes):
        raise ValueError(
            f"All shapes must be fully defined: {shapes}. Use set_shape, or dynamic_pad"
        )


def _in_order(capacity: int, pads: bool, shared_name: str | None) -> Callable[..., QueueBase]:
    def make(dtypes: list[tf.DType], shapes: list[tf.TensorShape]) -> QueueBase:
        if not pads:
            _check_known(shapes)
        queue = (PaddingFIFOQueue if pads else FIFOQueue)(
            capacity, dtypes, shapes, None, shared_name
        )
        tf.summary.scalar(
            f"fraction_of_{capacity}_full", tf.cast(queue.size(), tf.float32) / capacity
        )
        return queue

    return make


def _shuffling(
    capacity: int, reserve: int, seed: int | None, shared_name: str | None
) -> Callable[..., QueueBase]:
    if capacity <= reserve:
        raise ValueError(f"capacity {capacity} must be bigger than min_after_dequeue {reserve}")

    def make(dtypes: list[tf.DType], shapes: list[tf.TensorShape]) -> QueueBase:
        _check_known(shapes)
        queue = RandomShuffleQueue(capacity, reserve, dtypes, shapes, None, seed, shared_name)
        spare, room = (
            tf.cast(tf.maximum(queue.size() - int(reserve), 0), tf.float32),
            int(capacity - reserve),
        )
        tf.summary.scalar(f"fraction_over_{int(reserve)}_of_{room}_full", spare / room)
        return queue

    return make


def maybe_batch(
    tensors: Any,
    keep_input: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    with tf.name_scope(name, "batch", tensors) as scope:
        layout = batch_size, enqueue_many, shapes, allow_smaller_final_batch
        return _batches(
            [tensors],
            num_threads,
            keep_input,
            *layout,
            _in_order(capacity, dynamic_pad, shared_name),
            scope,
        )


def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Each item of the list has a thread."""
    with tf.name_scope(name, "batch_join", tensors_list) as scope:
        layout = batch_size, enqueue_many, shapes, allow_smaller_final_batch
        return _batches(
            tensors_list,
            1,
            keep_input,
            *layout,
            _in_order(capacity, dynamic_pad, shared_name),
            scope,
        )


def maybe_shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    with tf.name_scope(name, "shuffle_batch", tensors) as scope:
        layout = batch_size, enqueue_many, shapes, allow_smaller_final_batch
        return _batches(
            [tensors],
            num_threads,
            keep_input,
            *layout,
            _shuffling(capacity, min_after_dequeue, seed, shared_name),
            scope,
        )


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    with tf.name_scope(name, "shuffle_batch_join", tensors_list) as scope:
        layout = batch_size, enqueue_many, shapes, allow_smaller_final_batch
        return _batches(
            tensors_list,
            1,
            keep_input,
            *layout,
            _shuffling(capacity, min_after_dequeue, seed, shared_name),
            scope,
        )


# These take the same further arguments, and keep every input.


def batch(tensors: Any, *args: Any, **keywords: Any) -> Any:
    return maybe_batch(tensors, True, *args, **keywords)


def batch_join(tensors_list: Sequence[Any], *args: Any, **keywords: Any) -> Any:
    return maybe_batch_join(tensors_list, True, *args, **keywords)


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    *args: Any,
    **keywords: Any,
) -> Any:
    return maybe_shuffle_batch(
        tensors, batch_size, capacity, min_after_dequeue, True, *args, **keywords
    )


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    *args: Any,
    **keywords: Any,
) -> Any:
    return maybe_shuffle_batch_join(
        tensors_list, batch_size, capacity, min_after_dequeue, True, *args, **keywords
    )
