"""Sessions that initialize or restore themselves, start the queue runners, and call hooks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import tailrace.v1 as tf
from tailrace.v1 import logging
from tailrace.v1.train import _hooks
from tailrace.v1.train._hooks import SessionRunHook
from tailrace.v1.train._preparing import (
    ChiefSessionCreator,
    Scaffold,
    SessionCreator,
    WorkerSessionCreator,
)

_END_OF_INPUT = tf.errors.OutOfRangeError, StopIteration
_USUAL: Any = object()


class MonitoredSession:
    """In a `with`, the end of the input ends the block quietly.

    When a server is lost, it makes a new session and repeats the run.
    """

    _recovers_from: tuple[type[Exception], ...] = (
        tf.errors.AbortedError,
        tf.errors.UnavailableError,
    )

    class StepContext(NamedTuple):
        session: tf.Session
        run_with_hooks: Callable[..., Any]

        def request_stop(self) -> NoReturn:
            raise StopIteration("The step function has asked to stop.")

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self.graph = tf.get_default_graph()
        self._was_finalized = self.graph.finalized
        self._creator = session_creator or ChiefSessionCreator()
        self._hooks = list(hooks or ())
        self._grace = stop_grace_period_secs
        self._is_stopping = self._is_closed = False
        for hook in self._hooks:
            hook.begin()
        self._open()

    def _open(self) -> None:
        with self.graph.as_default():
            self._sess = self._creator.create_session()
            self._coord = tf.train.Coordinator(clean_stop_exception_types=[])
            tf.train.start_queue_runners(self._sess, self._coord)
            for hook in self._hooks:
                hook.after_create_session(self._sess, self._coord)

    def _shut(self) -> None:
        self._coord.request_stop()
        try:
            self._coord.join(stop_grace_period_secs=self._grace, ignore_live_threads=True)
        finally:
            self._sess.close()

    def _tf_sess(self) -> tf.Session:
        return self._sess

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        while True:
            if self._is_closed or self._is_stopping:
                raise RuntimeError("Run called even after should_stop requested.")
            try:
                return self._run_with_hooks(fetches, feed_dict, options, run_metadata)
            except self._recovers_from as error:
                logging.warning("Making a new session after this error: %s", error)
                with suppress(*self._recovers_from):
                    self._shut()
                self._open()
            except tf.OpError:
                # A queue runner that fails closes its queue, and its error is the cause.
                self._coord.raise_requested_exception()
                raise

    def _run_with_hooks(self, fetches: Any, feed_dict: Any, options: Any, metadata: Any) -> Any:
        context = _hooks.SessionRunContext(_hooks.SessionRunArgs(fetches, feed_dict), self._sess)
        wanted, feeds = {-1: fetches}, dict(feed_dict or {})
        for i, hook in enumerate(self._hooks):
            if (request := hook.before_run(context)) is None:
                continue
            if request.fetches is not None:
                wanted[i] = request.fetches
            if twice := feeds.keys() & (request.feed_dict or {}).keys():
                raise RuntimeError(f"{type(hook).__name__} feeds what is fed already: {twice}")
            feeds.update(request.feed_dict or {})
            if request.options is not None:
                earlier, options = options, tf.RunOptions()
                for each in filter(None, (earlier, request.options)):
                    options.MergeFrom(each)
                metadata = metadata or tf.RunMetadata()
        results = self._sess.run(wanted, feeds, options, metadata)
        for i, hook in enumerate(self._hooks):
            hook.after_run(context, _hooks.SessionRunValues(results.get(i), options, metadata))
        self._is_stopping = context.stop_requested
        return results[-1]

    def run_step_fn(self, step_fn: Callable[[StepContext], Any]) -> Any:
        return step_fn(self.StepContext(self._sess, self.run))

    def should_stop(self) -> bool:
        if self._is_closed or self._is_stopping:
            return True
        self._coord.raise_requested_exception()
        return bool(self._coord.should_stop())

    def close(self) -> None:
        self._close(self._hooks)

    def _close(self, hooks: list[SessionRunHook]) -> None:
        if self._is_closed:
            raise RuntimeError("Session is already closed.")
        try:
            for hook in hooks:
                hook.end(self._sess)
        finally:
            self._is_closed = True
            if not self._was_finalized:
                self.graph._unsafe_unfinalize()
            self._shut()

    def __enter__(self) -> MonitoredSession:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        is_clean = kind is None or issubclass(kind, _END_OF_INPUT)
        self._close(self._hooks if is_clean else [])
        return is_clean


class SingularMonitoredSession(MonitoredSession):
    """One that keeps to a single session, and shows it."""

    _recovers_from = ()

    def __init__(
        self,
        hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        places = checkpoint_dir, checkpoint_filename_with_path
        creator = ChiefSessionCreator(scaffold, master, config, *places)
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> tf.Session:
        return self._sess


def _interval(steps: Any, seconds: Any, **usual: int) -> dict[str, Any]:
    """A hook's arguments for how often it acts. None if never."""
    if steps is _USUAL and seconds is _USUAL:
        return usual
    given = {"save_steps": steps, "save_secs": seconds}
    return {key: value for key, value in given.items() if value is not _USUAL and (value or 0) > 0}


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Any = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = _USUAL,
    save_summaries_steps: int | None = _USUAL,
    save_summaries_secs: float | None = _USUAL,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = _USUAL,
    summary_dir: Any = None,
    save_graph_def: bool = True,
) -> MonitoredSession:
    """The chief resumes from `checkpoint_dir`, and writes checkpoints and summaries there."""
    scaffold = scaffold or Scaffold()
    if not is_chief:
        waiter = WorkerSessionCreator(scaffold, master, config, max_wait_secs)
        return MonitoredSession(waiter, hooks, stop_grace_period_secs)
    own = list(chief_only_hooks or ())
    if folder := summary_dir or checkpoint_dir:
        if log_step_count_steps:
            own.append(_hooks.StepCounterHook(log_step_count_steps, output_dir=folder))
        if often := _interval(save_summaries_steps, save_summaries_secs, save_steps=100):
            own.append(_hooks.SummarySaverHook(output_dir=folder, scaffold=scaffold, **often))
    often = _interval(save_checkpoint_steps, save_checkpoint_secs, save_secs=600)
    if checkpoint_dir and often:
        often.update(scaffold=scaffold, save_graph_def=save_graph_def)
        own.append(_hooks.CheckpointSaverHook(checkpoint_dir, **often))
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*own, *(hooks or ())], stop_grace_period_secs)
