"""Threads that keep queues filled."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import tailrace.v1 as tf
from tailrace import errors
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.train._coordinator import Coordinator

__getattr__ = lazy_attributes(__name__)


def _run_unless_closed(sess: tf.Session, operation: tf.Operation) -> None:
    # A closed Session raises RuntimeError, and cancels the runs that it finds in progress.
    with suppress(errors.CancelledError, RuntimeError):
        sess.run(operation)


class QueueRunner:
    """Repeats each op on a thread of its own, and closes the queue when all have ended."""

    def __init__(
        self,
        queue: Any,
        enqueue_ops: Iterable[tf.Operation],
        close_op: tf.Operation | None = None,
        cancel_op: tf.Operation | None = None,
        queue_closed_exception_types: tuple[type[errors.OpError], ...] | None = None,
    ) -> None:
        self.queue = queue
        self.enqueue_ops = list(enqueue_ops)
        if not self.enqueue_ops:
            raise ValueError("A QueueRunner needs at least one enqueue op")
        self.close_op = close_op or queue.close()
        self.cancel_op = cancel_op or queue.close(cancel_pending_enqueues=True)
        self.queue_closed_exception_types = queue_closed_exception_types or (
            errors.OutOfRangeError,
        )
        self.exceptions_raised: list[Exception] = []
        self._lock = threading.Lock()
        self._running: weakref.WeakKeyDictionary[tf.Session, int] = weakref.WeakKeyDictionary()

    @property
    def name(self) -> str:
        return self.queue.name

    def _fill(self, sess: tf.Session, enqueue_op: tf.Operation, coord: Coordinator | None) -> None:
        is_exhausted = False
        try:
            while coord is None or not coord.should_stop():
                sess.run(enqueue_op)
        except self.queue_closed_exception_types:
            is_exhausted = True
        except Exception as error:
            if coord is not None:
                coord.request_stop(error)
            elif not isinstance(error, errors.CancelledError) and not sess._closed:
                self.exceptions_raised.append(error)
                raise
        finally:
            with self._lock:
                self._running[sess] -= 1
                is_last = self._running[sess] == 0
        if is_exhausted and is_last:
            _run_unless_closed(sess, self.close_op)

    def _cancel_at_stop(self, sess: tf.Session, coord: Coordinator) -> None:
        coord.wait_for_stop()
        _run_unless_closed(sess, self.cancel_op)

    def create_threads(
        self,
        sess: tf.Session,
        coord: Coordinator | None = None,
        daemon: bool = False,
        start: bool = False,
    ) -> list[threading.Thread]:
        """None if the session already has them."""
        with self._lock:
            if self._running.get(sess):
                return []
            self._running[sess] = len(self.enqueue_ops)
        name = f"QueueRunnerThread-{self.name}"
        threads = [
            threading.Thread(None, self._fill, name, (sess, enqueue_op, coord), daemon=daemon)
            for enqueue_op in self.enqueue_ops
        ]
        if coord is not None:
            threads.append(
                threading.Thread(None, self._cancel_at_stop, name, (sess, coord), daemon=daemon)
            )
        for thread in threads:
            if coord is not None:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads


def add_queue_runner(qr: QueueRunner, collection: str = tf.GraphKeys.QUEUE_RUNNERS) -> None:
    tf.add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = tf.GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    sess = sess or tf.get_default_session()
    if sess is None:
        raise ValueError(
            "No default session is registered. Use `with sess.as_default()`, or pass `sess`"
        )
    if not isinstance(sess, tf.Session):
        return []  # A monitored session has started them itself.
    runners = sess.graph.get_collection(collection)
    return [
        thread for runner in runners for thread in runner.create_threads(sess, coord, daemon, start)
    ]
