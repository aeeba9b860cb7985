"""Making sessions whose variables have values, from a checkpoint or from their initializers."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import tailrace.v1 as tf
from tailrace.v1 import logging
from tailrace.v1.train._checkpoints import get_checkpoint_state
from tailrace.v1.train._saver import Saver

_Keys = tf.GraphKeys


@dataclass(eq=False)
class Scaffold:
    """The operations that training needs. finalize() makes those that are not given."""

    init_op: Any = None
    init_feed_dict: Any = None
    init_fn: Callable[[Scaffold, tf.Session], Any] | None = None
    ready_op: Any = None
    ready_for_local_init_op: Any = None
    local_init_op: Any = None
    summary_op: Any = None
    saver: Any = None
    copy_from_scaffold: Scaffold | None = None
    local_init_feed_dict: Any = None

    def __post_init__(self) -> None:
        for field in fields(self) if self.copy_from_scaffold else ():
            if getattr(self, field.name) is None:
                setattr(self, field.name, getattr(self.copy_from_scaffold, field.name))

    def finalize(self) -> Scaffold:
        """Also finalizes the default graph."""
        self._complete()
        tf.get_default_graph().finalize()
        return self

    def _complete(self, *left_out: str) -> None:
        defaults: dict[str, tuple[str, Callable[[], Any]]] = {
            "init_op": (_Keys.INIT_OP, tf.global_variables_initializer),
            "ready_op": (_Keys.READY_OP, tf.report_uninitialized_variables),
            "ready_for_local_init_op": (
                _Keys.READY_FOR_LOCAL_INIT_OP,
                lambda: tf.report_uninitialized_variables(tf.global_variables()),
            ),
            "local_init_op": (_Keys.LOCAL_INIT_OP, self.default_local_init_op),
            "summary_op": (_Keys.SUMMARY_OP, tf.summary.merge_all),
            "saver": (_Keys.SAVERS, lambda: Saver(allow_empty=True)),
        }
        for name, (key, make) in defaults.items():
            if getattr(self, name) is None and name not in left_out:
                setattr(self, name, self.get_or_default(name, key, make))

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Any) -> Any:
        collected = tf.get_collection(collection_key)
        if len(collected) > 1:
            raise RuntimeError(
                f"The collection '{collection_key}' has several items; "
                f"choose one with Scaffold({arg_name}=...)"
            )
        if collected:
            return collected[0]
        if (made := default_constructor()) is not None:
            tf.add_to_collection(collection_key, made)
        return made

    @staticmethod
    def default_local_init_op() -> tf.Operation:
        return tf.group(tf.local_variables_initializer(), tf.tables_initializer())

    def _manager(self, recovery_wait_secs: float = 30) -> SessionManager:
        return SessionManager(
            self.local_init_op,
            self.ready_op,
            self.ready_for_local_init_op,
            recovery_wait_secs=recovery_wait_secs,
            local_init_feed_dict=self.local_init_feed_dict,
        )


def _unready(session: tf.Session, report: Any) -> str:
    """What a ready_op finds lacking, or nothing."""
    try:
        names = None if report is None else session.run(report)
    except tf.errors.FailedPreconditionError as error:
        return str(error)
    if names is None or names.dtype.kind not in "OS" or not names.size:
        return ""
    return "Variables not initialized: " + b", ".join(names).decode()


class SessionManager:
    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: tf.Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
        local_init_feed_dict: Any = None,
    ) -> None:
        self._local_init = local_init_op, local_init_feed_dict, local_init_run_options
        self._ready_op, self._ready_for_local_init_op = ready_op, ready_for_local_init_op
        self._graph = graph or tf.get_default_graph()
        self._pause = recovery_wait_secs

    def _finish(self, session: tf.Session) -> str:
        """Initializes what is local, and says what is still lacking."""
        if self._local_init[0] is not None:
            if lacking := _unready(session, self._ready_for_local_init_op):
                return lacking
            session.run(*self._local_init)
        return _unready(session, self._ready_op)

    def _restore(
        self, session: tf.Session, saver: Any, folder: Any, path: Any, patience: float
    ) -> bool:
        if folder and path:
            raise ValueError("Give either checkpoint_dir or checkpoint_filename_with_path")
        if saver is None or not (folder or path):
            return False
        deadline = time.monotonic() + patience
        while not path:
            if state := get_checkpoint_state(folder):
                path = state.model_checkpoint_path
                saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
                break
            if time.monotonic() >= deadline:
                return False
            time.sleep(self._pause)
        logging.info("Restoring parameters from %s", path)
        saver.restore(session, path)
        return True

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[tf.Session], Any] | None = None,
    ) -> tf.Session:
        session = tf.Session(master, self._graph, config)
        places = checkpoint_dir, checkpoint_filename_with_path
        if not self._restore(session, saver, *places, max_wait_secs * wait_for_checkpoint):
            if init_op is not None:
                session.run(init_op, init_feed_dict)
            if init_fn is not None:
                init_fn(session)
        if lacking := self._finish(session):
            raise RuntimeError(f"Init operations did not make model ready. {lacking}")
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[tf.Session, bool]:
        """Also gives whether a checkpoint has made it ready."""
        session = tf.Session(master, self._graph, config)
        places = checkpoint_dir, checkpoint_filename_with_path
        is_restored = self._restore(session, saver, *places, max_wait_secs * wait_for_checkpoint)
        return session, not self._finish(session) and is_restored

    def wait_for_session(
        self, master: str, config: Any = None, max_wait_secs: float | None = None
    ) -> tf.Session:
        """Waits for another process to give the variables their values."""
        start = time.monotonic()
        while lacking := self._finish(session := tf.Session(master, self._graph, config)):
            session.close()
            if max_wait_secs is not None and time.monotonic() + self._pause > start + max_wait_secs:
                message = f"The model is not ready after {max_wait_secs} seconds. {lacking}"
                raise tf.errors.DeadlineExceededError(None, None, message)
            logging.info("Waiting for the model to be ready. %s", lacking)
            time.sleep(self._pause)
        return session


class SessionCreator:
    def create_session(self) -> tf.Session:
        raise NotImplementedError(f"{type(self).__name__} must define create_session")


class ChiefSessionCreator(SessionCreator):
    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._places = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> tf.Session:
        scaffold = self._scaffold.finalize()
        return scaffold._manager().prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            *self._places,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=lambda session: scaffold.init_fn and scaffold.init_fn(scaffold, session),
        )


class WorkerSessionCreator(SessionCreator):
    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        max_wait_secs: float = 1800,
    ) -> None:
        self._scaffold, self._arguments = scaffold or Scaffold(), (master, config, max_wait_secs)

    def create_session(self) -> tf.Session:
        return self._scaffold.finalize()._manager(1).wait_for_session(*self._arguments)
