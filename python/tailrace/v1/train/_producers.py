"""Queues that a QueueRunner fills with the rows of a tensor, epoch after epoch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.queue import FIFOQueue
from tailrace.v1.train.queue_runner import QueueRunner, add_queue_runner


def check_in_graph() -> None:
    if tf.executing_eagerly():
        raise RuntimeError("Queue runners work only in graphs. Under eager execution, use tf.data")


def _local_variable(value: Any, name: str | None, **keywords: Any) -> tf.Variable:
    return tf.Variable(value, False, [tf.GraphKeys.LOCAL_VARIABLES], name=name, **keywords)


def match_filenames_once(pattern: Any, name: str | None = None) -> tf.Variable:
    """A local variable, so local_variables_initializer() has to be run."""
    with tf.name_scope(name, "matching_filenames", [pattern]) as scope:
        return _local_variable(op("MatchingFiles", pattern), scope, validate_shape=False)


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    """Raises OutOfRangeError after `num_epochs` runs, which a local variable counts."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be greater than zero, but is {num_epochs}")
    with tf.name_scope(name, "limit_epochs", [tensor]) as scope:
        epochs = _local_variable(tf.constant(0, tf.int64), "epochs")
        with tf.control_dependencies([epochs.count_up_to(num_epochs)]):
            return tf.identity(tensor, name=scope)


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: tf.Operation | None = None,
) -> FIFOQueue:
    check_in_graph()
    with tf.name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = tf.convert_to_tensor(input_tensor, name="input_tensor")
        shape = (rows.shape[1:] if rows.shape else rows.shape).merge_with(element_shape)
        if not shape.is_fully_defined():
            raise ValueError(f"The rows' shape is {shape}, so give `element_shape`")
        rows = limit_epochs(tf.random_shuffle(rows, seed) if shuffle else rows, num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype], [shape], None, shared_name, scope)
        add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])], cancel_op=cancel_op))
        if summary_name is not None:
            tf.summary.scalar(summary_name, tf.cast(queue.size(), tf.float32) / capacity)
        return queue


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: tf.Operation | None = None,
) -> FIFOQueue:
    complaint = "string_input_producer requires a non-null input tensor"
    if not tf.is_tensor(string_tensor) and len(string_tensor) == 0:
        raise ValueError(complaint)
    with tf.name_scope(name, "input_producer", [string_tensor]) as scope:
        strings = tf.convert_to_tensor(string_tensor, tf.string)
        with tf.control_dependencies([op("Assert", tf.size(strings) > 0, [complaint])]):
            strings = tf.identity(strings)
        summary = f"fraction_of_{capacity}_full"
        return input_producer(
            strings, [], num_epochs, shuffle, seed, capacity, shared_name, summary, scope, cancel_op
        )


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    with tf.name_scope(name, "input_producer", [limit]) as scope:
        summary = f"fraction_of_{capacity}_full"
        return input_producer(
            tf.range(limit), [], num_epochs, shuffle, seed, capacity, shared_name, summary, scope
        )


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[tf.Tensor]:
    """The same row of each tensor."""
    if len(tensor_list) == 0:
        raise ValueError("slice_input_producer needs at least one tensor")
    with tf.name_scope(name, "input_producer", tensor_list):
        tensors = [tf.convert_to_tensor(tensor) for tensor in tensor_list]
        count = tf.shape(tensors[0])[0]
        index = range_input_producer(
            count, num_epochs, shuffle, seed, capacity, shared_name
        ).dequeue()
        return [tf.gather(tensor, index) for tensor in tensors]
