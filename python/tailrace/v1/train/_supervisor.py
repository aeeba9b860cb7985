"""The forerunner of monitored sessions, which saves and summarizes from threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import tailrace.v1 as tf
from tailrace.v1.train._preparing import Scaffold, SessionManager
from tailrace.v1.train._step import get_global_step


class Supervisor:
    """An operation that is left at USE_DEFAULT is found or made; one that is None is not used."""

    USE_DEFAULT = 0

    def __init__(
        self,
        graph: tf.Graph | None = None,
        ready_op: Any = USE_DEFAULT,
        ready_for_local_init_op: Any = USE_DEFAULT,
        is_chief: bool = True,
        init_op: Any = USE_DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = USE_DEFAULT,
        logdir: str | None = None,
        summary_op: Any = USE_DEFAULT,
        saver: Any = USE_DEFAULT,
        global_step: Any = USE_DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: Any = USE_DEFAULT,
        init_fn: Callable[[tf.Session], Any] | None = None,
    ) -> None:
        given = {
            "ready_op": ready_op,
            "ready_for_local_init_op": ready_for_local_init_op,
            "init_op": init_op,
            "local_init_op": local_init_op,
            "summary_op": summary_op,
            "saver": saver,
        }
        self._graph = graph or tf.get_default_graph()
        with self._graph.as_default():
            parts = Scaffold(**{k: v for k, v in given.items() if not isinstance(v, int)})
            parts._complete(*[name for name, value in given.items() if value is None])
            self.session_manager = session_manager or parts._manager(recovery_wait_secs)
            self.global_step = get_global_step() if isinstance(global_step, int) else global_step
        self.init_op, self.ready_op, self.saver = parts.init_op, parts.ready_op, parts.saver
        self.summary_op, self.init_feed_dict = parts.summary_op, init_feed_dict
        self.is_chief, self.coord = is_chief, tf.train.Coordinator()
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self._logdir = logdir if is_chief else None
        self.save_path = self._logdir and os.path.join(self._logdir, checkpoint_basename)
        if isinstance(summary_writer, int):
            summary_writer = tf.summary.FileWriter(self._logdir) if self._logdir else None
        self.summary_writer = summary_writer
        self._init_fn, self._grace = init_fn, stop_grace_secs
        self.should_stop, self.request_stop = self.coord.should_stop, self.coord.request_stop
        self.wait_for_stop = self.coord.wait_for_stop
        self.stop_on_exception = self.coord.stop_on_exception
        self._graph.finalize()

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> tf.Session:
        self.coord.clear_stop()
        if self.is_chief:
            session = self.session_manager.prepare_session(
                master,
                self.init_op,
                self.saver,
                self._logdir,
                wait_for_checkpoint=wait_for_checkpoint,
                max_wait_secs=max_wait_secs,
                config=config,
                init_feed_dict=self.init_feed_dict,
                init_fn=self._init_fn,
            )
            if self._logdir:
                tf.train.write_graph(self._graph, self._logdir, "graph.pbtxt")
            if self.summary_writer is not None:
                self.summary_writer.add_graph(self._graph)
        else:
            session = self.session_manager.wait_for_session(master, config, max_wait_secs)
        if start_standard_services:
            self.start_standard_services(session)
            self.start_queue_runners(session)
        return session

    def start_standard_services(self, sess: tf.Session) -> list[threading.Thread]:
        def summarize() -> None:
            self.summary_computed(sess, sess.run(self.summary_op))

        def save() -> None:
            self.saver.save(sess, self.save_path, self.global_step)

        can_summarize = self.summary_writer is not None and self.summary_op is not None
        services = {
            summarize: can_summarize and self.save_summaries_secs,
            save: self.saver and self.save_model_secs,
        }
        return [self.loop(secs, each) for each, secs in services.items() if secs and self._logdir]

    def start_queue_runners(self, sess: tf.Session, queue_runners: Any = None) -> list[Any]:
        if queue_runners is None:
            queue_runners = self._graph.get_collection(tf.GraphKeys.QUEUE_RUNNERS)
        groups = [runner.create_threads(sess, self.coord, True, True) for runner in queue_runners]
        return [thread for group in groups for thread in group]

    def loop(
        self, timer_interval_secs: float | None, target: Any, args: Any = None, kwargs: Any = None
    ) -> threading.Thread:
        """Calls `target` from a thread, now and at intervals, until the training stops."""

        def repeat() -> None:
            with self.stop_on_exception():
                while not self.should_stop():
                    target(*(args or ()), **(kwargs or {}))
                    self.wait_for_stop(timer_interval_secs or 0)

        thread = threading.Thread(target=repeat, daemon=True)
        self.coord.register_thread(thread)
        thread.start()
        return thread

    def summary_computed(self, sess: tf.Session, summary: Any, global_step: Any = None) -> None:
        if self.summary_writer is None:
            raise RuntimeError("Writing a summary requires a summary writer.")
        if global_step is None and self.global_step is not None:
            global_step = sess.run(self.global_step)
        self.summary_writer.add_summary(summary, global_step)

    def stop(
        self,
        threads: Any = None,
        close_summary_writer: bool = True,
        ignore_live_threads: bool = False,
    ) -> None:
        """Raises the error that stopped the training, if one did."""
        self.request_stop()
        try:
            self.coord.join(threads, self._grace, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer is not None:
                self.summary_writer.close()

    @contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[tf.Session]:
        session = self.prepare_or_wait_for_session(
            master, config, start_standard_services=start_standard_services
        )
        try:
            yield session
        except Exception as error:
            self.request_stop(error)
        finally:
            try:
                self.stop(close_summary_writer=close_summary_writer)
            finally:
                session.close()
