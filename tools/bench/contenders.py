"""The runtimes that race."""

import ctypes as ct
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Protocol

from tools.bench.workload import SAVED_MODEL, Workload
from tools.oracle.capi import Graph, Library, StatusError
from tools.oracle.dtypes import Array


class Runner(Protocol):
    """A loaded model, ready for its workload's call."""

    def call(self) -> list[Array]: ...

    def time(self, calls: int) -> float:
        """The seconds that so many calls take."""


class Contender(Protocol):
    def start(self, folder: Path, workload: Workload) -> Runner:
        """Loads the runtime and the model, in a process that has loaded neither."""


@dataclass
class CLibrary:
    """A library with TensorFlow's C API."""

    path: Path
    config: bytes  # A ConfigProto.
    loop: Path  # The build of repeat.c.
    environment: Mapping[str, str] = field(default_factory=dict)

    def start(self, folder: Path, workload: Workload) -> Runner:
        os.environ.update(self.environment)
        return CSession(self, folder, workload)


class CSession:
    def __init__(self, library: CLibrary, folder: Path, workload: Workload) -> None:
        model = folder / workload.model
        self._lib = Library(library.path, library.config)
        self._loop = ct.CDLL(str(library.loop))
        self._graph = Graph(self._lib)
        self._workload = workload
        if workload.model == SAVED_MODEL:
            self._graph.load_saved_model(model)
        else:
            self._graph.load(model.read_bytes())
            self._graph.run({}, [], workload.initializers)

    def call(self) -> list[Array]:
        workload = self._workload
        return self._graph.run(workload.feeds, workload.fetches, workload.targets)

    def time(self, calls: int, other: Workload | None = None) -> float:
        """Several threads may be in here at once."""
        lib, workload = self._lib, other or self._workload
        status = ct.c_void_p(lib.TF_NewStatus())
        functions = lib.TF_SessionRun, lib.TF_GetCode, lib.TF_DeleteTensor
        call = workload.feeds, workload.fetches, workload.targets
        with self._graph.run_arguments(*call) as (arguments, _):
            began = perf_counter()
            self._loop.repeat(ct.c_long(calls), *functions, *arguments[:-1], status)
            seconds = perf_counter() - began
        code = lib.TF_GetCode(status)
        lib.TF_DeleteStatus(status)
        if code:
            raise StatusError(str(code), "a timed call failed")
        return seconds
