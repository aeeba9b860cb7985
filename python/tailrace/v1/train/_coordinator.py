"""Stopping a group of threads together."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tailrace import errors


class Coordinator:
    """Any thread may ask all to stop. join() then raises the first exception that was given."""

    def __init__(
        self, clean_stop_exception_types: Iterable[type[BaseException]] | None = None
    ) -> None:
        clean = clean_stop_exception_types
        self._clean_types = (errors.OutOfRangeError,) if clean is None else tuple(clean)
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._exception: BaseException | None = None
        self._threads: set[threading.Thread] = set()
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """`ex` is an exception, or the result of sys.exc_info()."""
        exception = ex[1] if isinstance(ex, tuple) else ex
        with self._lock:
            if not self._stop.is_set() and not isinstance(exception, self._clean_types):
                self._exception = exception
            self._stop.set()

    def clear_stop(self) -> None:
        with self._lock:
            self.joined = False
            self._exception = None
            self._stop.clear()

    def should_stop(self) -> bool:
        return self._stop.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        return self._stop.wait(timeout)

    @contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        try:
            yield
        except BaseException as exception:
            self.request_stop(exception)

    def register_thread(self, thread: threading.Thread) -> None:
        with self._lock:
            self._threads.add(thread)

    def raise_requested_exception(self) -> None:
        if self._exception is not None:
            raise self._exception

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Waits for these and the registered threads; after a stop, for the grace period."""
        with self._lock:
            awaited = self._threads.union(threads or ())
        deadline = None
        for thread in awaited:
            while thread.is_alive() and (deadline is None or time.monotonic() < deadline):
                if deadline is None and self.should_stop():
                    deadline = time.monotonic() + stop_grace_period_secs
                thread.join(0.05)
        with self._lock:
            self.joined = True
            self._threads = set()
        self.raise_requested_exception()
        stragglers = sorted(thread.name for thread in awaited if thread.is_alive())
        if stragglers and not ignore_live_threads:
            raise RuntimeError(
                f"Coordinator stopped with threads still running: {' '.join(stragglers)}"
            )


class LooperThread(threading.Thread):
    """Calls `target`, or run_loop, at an interval or else without a pause, until `coord` stops."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Sequence[Any] | None = None,
        kwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(daemon=True)
        self._coord = coord
        self._interval = timer_interval_secs or 0
        self._call = target, args or (), kwargs or {}
        coord.register_thread(self)

    @staticmethod
    def loop(*args: Any, **keywords: Any) -> LooperThread:
        """Makes one and starts it."""
        thread = LooperThread(*args, **keywords)
        thread.start()
        return thread

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(due - time.monotonic()):
                due += self._interval
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """For a subclass."""

    def stop_loop(self) -> None:
        """For a subclass."""

    def run_loop(self) -> None:
        target, args, keywords = self._call
        if target is not None:
            target(*args, **keywords)
