"""Runs an engine where its crashes and hangs do no harm.

A supervisor process loads the library once and never uses it. It forks the worker that does, and
forks another whenever that one dies, which takes milliseconds.
"""

import multiprocessing
import os
import resource
import signal
import tempfile
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

E = TypeVar("E")
R = TypeVar("R")
P = ParamSpec("P")

_SECONDS_PER_CALL = 10
_MEMORY_LIMIT = 4 << 30


class CrashError(Exception):
    pass


class Isolated(Generic[E]):
    def __init__(self, make_engine: Callable[[], E], *, quiet: bool) -> None:
        self._connection, remote = multiprocessing.Pipe()
        self._supervisor = os.fork()
        if self._supervisor == 0:
            try:
                self._connection.close()
                _supervise(make_engine, remote, quiet=quiet)
            except Exception:
                remote.send(RuntimeError(traceback.format_exc()))
            finally:
                os._exit(0)
        remote.close()

    def start(
        self, method: Callable[Concatenate[E, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> Callable[[], R]:
        """Starts a call. The result must be awaited, and raises CrashError if the worker died."""
        self._connection.send((method, args, kwargs))

        def result() -> R:
            answer: R | Exception = self._connection.recv()
            if isinstance(answer, Exception):
                raise answer
            return answer

        return result

    def close(self) -> None:
        """Close in the opposite order of creation: a later fork holds this one's pipe open."""
        self._connection.close()
        os.waitpid(self._supervisor, 0)


def _supervise(make_engine: Callable[[], Any], connection: Connection, *, quiet: bool) -> None:
    for descriptor in (1, 2) if quiet else (1,):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if "asan" not in os.environ.get("LD_PRELOAD", ""):  # Its shadow memory takes terabytes.
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    engine = make_engine()
    with tempfile.TemporaryDirectory(prefix="tailrace-oracle-") as folder:
        while True:
            worker = os.fork()
            if worker == 0:
                try:
                    os.chdir(folder)
                    _serve(engine, connection)
                finally:
                    os._exit(0)
            code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
            if code == 0:
                return
            cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
            connection.send(CrashError("a hang" if cause == "SIGALRM" else cause))


def _serve(engine: object, connection: Connection) -> None:
    while True:
        method, args, kwargs = connection.recv()
        signal.alarm(_SECONDS_PER_CALL)
        try:
            answer = method(engine, *args, **kwargs)
        except MemoryError:
            answer = CrashError("a result too large for memory")
        except Exception:
            answer = RuntimeError(traceback.format_exc())
        signal.alarm(0)
        connection.send(answer)
