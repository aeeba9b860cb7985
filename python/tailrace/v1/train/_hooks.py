"""What a monitored session does around each run."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import tailrace.v1 as tf
from tailrace.v1 import logging
from tailrace.v1.train._step import get_global_step


class SessionRunArgs(NamedTuple):
    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    results: Any
    options: Any
    run_metadata: Any


@dataclass
class SessionRunContext:
    original_args: SessionRunArgs
    session: tf.Session
    stop_requested: bool = False

    def request_stop(self) -> None:
        self.stop_requested = True


class SessionRunHook:
    def begin(self) -> None:
        """The last chance to add to the graph."""

    def after_create_session(self, session: tf.Session, coord: Any) -> None:
        """The variables have their values."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Gives what to fetch and feed besides."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Is not called if the run failed."""

    def end(self, session: tf.Session) -> None:
        """Is not called after an error, other than the end of the input."""


class SecondOrStepTimer:
    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("Give either a number of seconds or a number of steps")
        self._every_secs, self._every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._step: int | None = None
        self._time = 0.0

    def should_trigger_for_step(self, step: int) -> bool:
        if self._step is None or self._step == step:
            return self._step is None
        if self._every_secs is not None:
            return time.monotonic() >= self._time + self._every_secs
        return step >= self._step + (self._every_steps or 0)

    def update_last_triggered_step(self, step: int) -> tuple[float | None, int | None]:
        """Gives the seconds and the steps since the last time."""
        now = time.monotonic()
        elapsed = (None, None) if self._step is None else (now - self._time, step - self._step)
        self._time, self._step = now, step
        return elapsed

    def last_triggered_step(self) -> int | None:
        return self._step


class _StepHook(SessionRunHook):
    def begin(self) -> None:
        self._global_step_tensor = get_global_step()
        if self._global_step_tensor is None:
            raise RuntimeError(f"Global step should be created to use {type(self).__name__}.")

    def _step_in(self, session: tf.Session) -> int:
        return int(session.run(self._global_step_tensor))


class StopAtStepHook(_StepHook):
    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Give either num_steps or last_step")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: tf.Session, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = self._step_in(session) + (self._num_steps or 0)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._step_in(run_context.session) >= (self._last_step or 0):
            run_context.request_stop()


class GlobalStepWaiterHook(_StepHook):
    def __init__(self, wait_until_step: int) -> None:
        self._first_step = wait_until_step

    def before_run(self, run_context: SessionRunContext) -> None:
        while self._step_in(run_context.session) < self._first_step:
            time.sleep(0.5)


class LoggingTensorHook(SessionRunHook):
    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        is_only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._timer = None if is_only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        is_named = isinstance(tensors, Mapping)
        self._tensors = dict(sorted(tensors.items())) if is_named else {t: t for t in tensors}
        self._at_end, self._formatter = at_end, formatter

    def begin(self) -> None:
        self._runs = 0
        if self._timer:
            self._timer.reset()

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._timer and self._timer.should_trigger_for_step(self._runs)
        return SessionRunArgs(self._tensors) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._log(run_values.results)
        self._runs += 1

    def end(self, session: tf.Session) -> None:
        if self._at_end:
            self._log(session.run(self._tensors))

    def _log(self, values: dict[Any, Any]) -> None:
        seconds = self._timer and self._timer.update_last_triggered_step(self._runs)[0]
        with np.printoptions(suppress=True):
            if self._formatter:
                logging.info(self._formatter(values))
            else:
                text = ", ".join(f"{tag} = {value!s}" for tag, value in values.items())
                logging.info("%s%s", text, f" ({seconds:.3f} sec)" if seconds else "")


class CheckpointSaverListener:
    def begin(self) -> None:
        """The last chance to add to the graph."""

    def before_save(self, session: tf.Session, global_step_value: int) -> None:
        pass

    def after_save(self, session: tf.Session, global_step_value: int) -> bool | None:
        """Gives True to stop the training."""
        return None

    def end(self, session: tf.Session, global_step_value: int) -> None:
        pass


class CheckpointSaverHook(_StepHook):
    """Saves at the start, at intervals and at the end."""

    def __init__(
        self,
        checkpoint_dir: str,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: list[CheckpointSaverListener] | None = None,
        save_graph_def: bool = True,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("You cannot provide both saver and scaffold.")
        self._folder, self._basename = checkpoint_dir, checkpoint_basename
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._saver, self._scaffold = saver, scaffold
        self._listeners = listeners or []
        self._saves_graph = save_graph_def

    def begin(self) -> None:
        super().begin()
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: tf.Session, coord: Any) -> None:
        if self._saver is None:
            saver = self._scaffold and self._scaffold.saver
            self._saver = saver or session.graph.get_collection(tf.GraphKeys.SAVERS)[0]
        tf.summary.FileWriterCache.get(self._folder)  # It writes the graph for TensorBoard.
        if self._saves_graph:
            tf.train.write_graph(session.graph, self._folder, "graph.pbtxt")
        self._save(session, self._step_in(session))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = self._step_in(run_context.session)
        if self._timer.should_trigger_for_step(step) and self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: tf.Session) -> None:
        if (step := self._step_in(session)) != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: tf.Session, step: int) -> bool:
        """Gives whether a listener asks to stop."""
        self._timer.update_last_triggered_step(step)
        for listener in self._listeners:
            listener.before_save(session, step)
        path = os.path.join(self._folder, self._basename)
        logging.info("Saving checkpoints for %d into %s.", step, path)
        self._saver.save(session, path, step, write_meta_graph=self._saves_graph)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)


class _WritingHook(_StepHook):
    def __init__(self, timer: SecondOrStepTimer, folder: str | None, writer: Any) -> None:
        self._timer, self._folder, self._writer = timer, folder, writer

    def after_create_session(self, session: tf.Session, coord: Any) -> None:
        if self._writer is None and self._folder:
            self._writer = tf.summary.FileWriterCache.get(self._folder)

    def end(self, session: tf.Session) -> None:
        if self._writer is not None:
            self._writer.flush()


class StepCounterHook(_WritingHook):
    """Reports the steps per second."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: str | None = None,
        summary_writer: Any = None,
    ) -> None:
        super().__init__(SecondOrStepTimer(every_n_secs, every_n_steps), output_dir, summary_writer)

    def begin(self) -> None:
        super().begin()
        self._tag = f"{self._global_step_tensor.op.name}/sec"
        self._speed = tf.placeholder(tf.float32, [], "steps_per_second")
        self._summary = tf.raw_ops.ScalarSummary(tags=self._tag, values=self._speed)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = self._step_in(run_context.session)
        if not self._timer.should_trigger_for_step(step):
            return
        seconds, steps = self._timer.update_last_triggered_step(step)
        if seconds and steps:
            logging.info("%s: %g", self._tag, steps / seconds)
            if self._writer is not None:
                summary = run_context.session.run(self._summary, {self._speed: steps / seconds})
                self._writer.add_summary(summary, step)


class SummarySaverHook(_WritingHook):
    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: str | None = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Exactly one of scaffold or summary_op must be provided.")
        super().__init__(SecondOrStepTimer(save_secs, save_steps), output_dir, summary_writer)
        self._scaffold, self._summary_op = scaffold, summary_op
        self._next_step = 0

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        summaries = self._scaffold.summary_op if self._scaffold else self._summary_op
        if summaries is None or not self._timer.should_trigger_for_step(self._next_step):
            return None
        return SessionRunArgs(tf.nest.flatten(summaries))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = self._step_in(run_context.session)
        if run_values.results is not None and self._writer is not None:
            self._timer.update_last_triggered_step(step)
            for summary in run_values.results:
                self._writer.add_summary(summary, step)
        self._next_step = step + 1


class NanLossDuringTrainingError(RuntimeError):
    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss, self._fails = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self._fails:
                raise NanLossDuringTrainingError
            logging.warning("The loss is NaN, so the training stops.")
            run_context.request_stop()


class FeedFnHook(SessionRunHook):
    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())


class FinalOpsHook(SessionRunHook):
    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._fetches, self._feed = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: tf.Session) -> None:
        if self._fetches is not None:
            self.final_ops_values = session.run(self._fetches, self._feed)


def summary_iterator(path: str) -> Iterator[Any]:
    """The Event messages of a file that a FileWriter wrote."""
    return map(tf.Event.FromString, tf.io.tf_record_iterator(path))
