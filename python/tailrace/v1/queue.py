"""Queues of tuples of tensors. A run waits while its queue is full or empty."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1._core.namespace import as_list, lazy_attributes

__getattr__ = lazy_attributes(__name__)


def _shape_list(shapes: Any) -> list[tf.TensorShape] | None:
    if shapes is None:
        return None
    is_single = not isinstance(shapes, (list, tuple)) or all(
        dim is None or isinstance(dim, (int, tf.Dimension)) for dim in shapes
    )
    return [tf.TensorShape(shape) for shape in ([shapes] if is_single else shapes)]


def own_name(shared_name: str | None) -> str | None:
    """Under eager execution there is no node to name an object after."""
    return shared_name or (uuid.uuid4().hex if tf.executing_eagerly() else None)


class QueueBase:
    """With `names`, tuples go in and come out as dicts."""

    def __init__(self, dtypes: Any, shapes: Any, names: Any, queue_ref: tf.Tensor) -> None:
        self.dtypes = [tf.as_dtype(dtype).base_dtype for dtype in as_list(dtypes)]
        self.shapes = _shape_list(shapes) or [tf.TensorShape(None)] * len(self.dtypes)
        self.names = None if names is None else as_list(names)
        if {len(self.shapes), len(self.names or self.dtypes)} != {len(self.dtypes)}:
            raise ValueError("A queue needs as many shapes and names as dtypes")
        self.queue_ref = queue_ref
        self.name: str = "queue" if tf.executing_eagerly() else queue_ref.op.name
        self._stem = self.name.rpartition("/")[2]

    @staticmethod
    def _handle(
        op_type: str, dtypes: Any, shapes: Any, shared_name: str | None, **attrs: Any
    ) -> tf.Tensor:
        shapes = _shape_list(shapes) or []
        with tf.init_scope():
            return op(
                op_type,
                component_types=as_list(dtypes),
                shapes=shapes,
                shared_name=own_name(shared_name),
                **attrs,
            )

    @staticmethod
    def from_list(index: Any, queues: Sequence[QueueBase]) -> QueueBase:
        """Whichever of the queues `index` picks in a run."""
        first, shapes = queues[0], queues[0].shapes
        for other in queues[1:]:
            if (other.dtypes, other.names) != (first.dtypes, first.names):
                raise TypeError("The queues differ in their dtypes or names")
            shapes = list(map(tf.TensorShape.most_specific_compatible_shape, shapes, other.shapes))
        handle = tf.gather(tf.stack([queue.queue_ref for queue in queues]), index)
        return QueueBase(first.dtypes, shapes, first.names, handle)

    def _put(
        self, op_type: str, suffix: str, vals: Any, batch: list[None], name: str | None
    ) -> tf.Operation:
        if isinstance(vals, Mapping) != bool(self.names):
            raise ValueError("A queue takes a dict if, and only if, it has names")
        if self.names and sorted(vals) != sorted(self.names):
            raise ValueError(f"The queue has the names {self.names}, and not {list(vals)}")
        values = [vals[key] for key in self.names] if self.names else as_list(vals)
        if len(values) < len(self.dtypes):
            raise ValueError(f"The queue takes {len(self.dtypes)} tensors, but got {len(values)}")
        with tf.name_scope(name, f"{self._stem}_{suffix}", [self.queue_ref]) as scope:
            tensors = list(map(tf.convert_to_tensor, values, self.dtypes))
            for tensor, shape in zip(tensors, self.shapes, strict=True):
                tensor.shape.assert_is_compatible_with(tf.TensorShape(batch).concatenate(shape))
            return op(op_type, self.queue_ref, tensors, name=scope)

    def _taken(self, tensors: list[tf.Tensor], batch: list[int | None]) -> Any:
        for tensor, shape in zip(tensors, self.shapes, strict=True):
            tensor.set_shape(tf.TensorShape(batch).concatenate(shape))
        if self.names:
            return dict(zip(self.names, tensors, strict=True))
        return tensors[0] if len(tensors) == 1 else tensors

    def _take(self, op_type: str, count: list[Any], name: str | None) -> list[tf.Tensor]:
        name = name or f"{self._stem}_{op_type.removeprefix('Queue').removesuffix('V2')}"
        return op(op_type, self.queue_ref, *count, component_types=self.dtypes, name=name)

    def enqueue(self, vals: Any, name: str | None = None) -> tf.Operation:
        return self._put("QueueEnqueueV2", "enqueue", vals, [], name)

    def enqueue_many(self, vals: Any, name: str | None = None) -> tf.Operation:
        return self._put("QueueEnqueueManyV2", "EnqueueMany", vals, [None], name)

    def dequeue(self, name: str | None = None) -> Any:
        """Raises OutOfRangeError once the queue is closed and empty."""
        return self._taken(self._take("QueueDequeueV2", [], name), [])

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        return self._taken(self._take("QueueDequeueManyV2", [n], name), [tf.get_static_value(n)])

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """Gives fewer than `n` once the queue is closed."""
        return self._taken(self._take("QueueDequeueUpToV2", [n], name), [None])

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> tf.Operation:
        name = name or f"{self._stem}_Close"
        return op(
            "QueueCloseV2",
            self.queue_ref,
            cancel_pending_enqueues=cancel_pending_enqueues,
            name=name,
        )

    def is_closed(self, name: str | None = None) -> tf.Tensor:
        return op("QueueIsClosedV2", self.queue_ref, name=name or f"{self._stem}_Is_Closed")

    def size(self, name: str | None = None) -> tf.Tensor:
        return op("QueueSizeV2", self.queue_ref, name=name or f"{self._stem}_Size")


class FIFOQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "fifo_queue",
    ) -> None:
        handle = self._handle(
            "FIFOQueueV2", dtypes, shapes, shared_name, capacity=capacity, name=name
        )
        super().__init__(dtypes, shapes, names, handle)


class PaddingFIFOQueue(QueueBase):
    """A batch is padded with zeros along the dimensions that are None."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "padding_fifo_queue",
    ) -> None:
        handle = self._handle(
            "PaddingFIFOQueueV2", dtypes, shapes, shared_name, capacity=capacity, name=name
        )
        super().__init__(dtypes, shapes, names, handle)


class RandomShuffleQueue(QueueBase):
    """It keeps `min_after_dequeue` tuples back until it is closed."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str = "random_shuffle_queue",
    ) -> None:
        seed, seed2 = tf.get_seed(seed)
        sizes = {"capacity": capacity, "min_after_dequeue": min_after_dequeue}
        handle = self._handle(
            "RandomShuffleQueueV2",
            dtypes,
            shapes,
            shared_name,
            **sizes,
            seed=seed,
            seed2=seed2,
            name=name,
        )
        super().__init__(dtypes, shapes, names, handle)


class PriorityQueue(QueueBase):
    """Each tuple begins with a further int64, and the one with the least comes out first."""

    def __init__(
        self,
        capacity: int,
        types: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "priority_queue",
    ) -> None:
        handle = self._handle(
            "PriorityQueueV2", types, shapes, shared_name, capacity=capacity, name=name
        )
        shapes = _shape_list(shapes)
        super().__init__([tf.int64, *as_list(types)], shapes and [(), *shapes], names, handle)
