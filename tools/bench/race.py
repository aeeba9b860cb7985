"""Times one workload on several contenders. Each has a process of its own, and they take turns."""

import multiprocessing
import os
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from tools.bench.contenders import Contender
from tools.bench.workload import Workload
from tools.oracle.capi import StatusError

_TURN_SECONDS = 0.1
_FEWEST_CALLS = 2
_WARM_UP_TURNS = 2  # The first is too short to tell how many calls fill a turn.


class RaceError(Exception):
    """A contender failed, crashed, or gave a wrong answer."""


@dataclass
class Figures:
    latency: float  # Seconds for one call: the median over the turns of each turn's mean.
    first_result: float  # Seconds, from before the runtime is loaded.
    peak_memory: int  # Resident bytes that the process gained, through the checked calls.


def race(folder: Path, contenders: Mapping[str, Contender], rounds: int) -> dict[str, Figures]:
    """A contender that does not reproduce the recorded answers is reported, and left out."""
    with ExitStack() as stack:
        lanes, starts = {}, {}
        for name, contender in contenders.items():
            lane = stack.enter_context(closing(_Lane(name, contender, folder)))
            try:
                starts[name], lanes[name] = lane.receive(), lane
            except RaceError as error:
                print(f"{folder.name}: {error}", file=sys.stderr)
        turns = [{n: lanes[n].take_turn() for n in lanes} for _ in range(_WARM_UP_TURNS + rounds)]
    timed = turns[_WARM_UP_TURNS:]
    return {n: Figures(statistics.median(turn[n] for turn in timed), *starts[n]) for n in lanes}


class _Lane:
    def __init__(self, name: str, contender: Contender, folder: Path) -> None:
        # A forked process would count the parent's pages that it touches as memory gained.
        context = multiprocessing.get_context("spawn")
        self._name, self._calls = name, _FEWEST_CALLS
        self._pipe, remote = context.Pipe()
        self._log = tempfile.NamedTemporaryFile("r", errors="replace")  # noqa: SIM115
        arguments = remote, contender, folder, self._log.name
        self._process = context.Process(target=_contend, args=arguments)
        self._process.start()
        remote.close()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._log.close()

    def receive(self) -> Any:
        try:
            answer = self._pipe.recv()
        except EOFError:
            self._process.join()
            status, log = self._process.exitcode, self._log.read()
            raise RaceError(f"{self._name} ended with status {status}\n{log}") from None
        if isinstance(answer, RaceError):
            raise RaceError(f"{self._name} {answer}")
        self._signal(signal.SIGSTOP)  # Or its spinning threads would slow the next contender.
        return answer

    def _signal(self, number: int) -> None:
        assert self._process.pid is not None
        os.kill(self._process.pid, number)

    def take_turn(self) -> float:
        self._signal(signal.SIGCONT)
        self._pipe.send(self._calls)
        latency: float = self.receive() / self._calls
        self._calls = max(_FEWEST_CALLS, int(_TURN_SECONDS / latency))
        return latency


def _memory(field: str) -> int:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024


def _contend(pipe: Connection, contender: Contender, folder: Path, log: str) -> None:
    os.dup2(os.open(log, os.O_WRONLY), 2)  # TensorFlow's start-up notes would break up the table.
    workload = Workload.load(folder)
    resident, began = _memory("VmRSS"), time.perf_counter()
    try:
        runner = contender.start(folder, workload)
        answers = [runner.call()]
        first_result = time.perf_counter() - began
        answers += [runner.call() for _ in workload.answers[1:]]
        peak_memory = _memory("VmHWM") - resident
        if disagreement := workload.disagreement(answers):
            pipe.send(RaceError(f"is wrong: {disagreement}"))
            return
        pipe.send((first_result, peak_memory))
        while True:
            calls = pipe.recv()
            runner.time(1 + calls // 4)  # The others have emptied the caches.
            pipe.send(runner.time(calls))
    except StatusError as error:
        pipe.send(RaceError(f"fails with {error.code}: {error}"))
