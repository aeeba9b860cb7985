"""A server for remote Sessions, and the description of a cluster that names it."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any

from tailrace import _native
from tailrace.v1._core.devices import DeviceSpec, merged

_VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")
# As in TensorFlow, a server lasts as long as the process, even if nothing refers to it.
_RUNNING: set[Server] = set()


class ClusterSpec:
    """The address of each task of each job, from lists of them or from dicts by task index."""

    def __init__(self, cluster: ClusterSpec | Mapping[str, Any]) -> None:
        jobs = cluster.as_dict() if isinstance(cluster, ClusterSpec) else cluster
        self._jobs: dict[str, dict[int, str]] = {}
        for name, tasks in jobs.items():
            if not isinstance(tasks, (Mapping, list, tuple)):
                raise TypeError(f"The tasks of the job {name!r} must be a list or a dict")
            numbered = tasks.items() if isinstance(tasks, Mapping) else enumerate(tasks)
            self._jobs[name] = {int(index): address for index, address in numbered}

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def task_indices(self, job_name: str) -> list[int]:
        if job_name not in self._jobs:
            raise ValueError(f"The cluster has no job {job_name!r}; it has {self.jobs}")
        return sorted(self._jobs[job_name])

    def num_tasks(self, job_name: str) -> int:
        return len(self.task_indices(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        if task_index not in self.task_indices(job_name):
            raise ValueError(f"The job {job_name!r} has no task {task_index}")
        return self._jobs[job_name][task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        count = max(self.task_indices(job_name), default=-1) + 1
        return [self._jobs[job_name].get(index) for index in range(count)]

    def as_dict(self) -> dict[str, Any]:
        return {
            name: dict(tasks) if None in self.job_tasks(name) else self.job_tasks(name)
            for name, tasks in self._jobs.items()
        }

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClusterSpec) and self._jobs == other._jobs

    def __hash__(self) -> int:
        return hash(frozenset(self._jobs))

    def __repr__(self) -> str:
        return f"ClusterSpec({self.as_dict()!r})"


class Server:
    """Hosts Sessions, as one task of a cluster, on threads of its own.

    An address beyond loopback needs a `token` (by default $TAILRACE_TOKEN), or `open_to_anyone`.
    Graphs may touch files only under the folder `files`.
    """

    def __init__(
        self,
        server_or_cluster_def: ClusterSpec | Mapping[str, Any],
        job_name: str | None = None,
        task_index: int | None = None,
        protocol: str | None = None,
        config: Any = None,
        start: bool = True,
        *,
        token: str | None = None,
        open_to_anyone: bool = False,
        files: str | os.PathLike[str] = "",
        max_request_bytes: int = 2**31 - 1,
    ) -> None:
        if protocol not in (None, "grpc"):
            raise NotImplementedError(f"The only protocol is 'grpc', not {protocol!r}")
        cluster = ClusterSpec(server_or_cluster_def)
        job = _only(cluster.jobs, "job_name") if job_name is None else job_name
        task = _only(cluster.task_indices(job), "task_index") if task_index is None else task_index
        self._config = b"" if config is None else config.SerializeToString()
        self._settings = {
            "address": cluster.task_address(job, task),
            "job": job,
            "task": task,
            "token": os.environ.get("TAILRACE_TOKEN", "") if token is None else token,
            "open_to_anyone": bool(open_to_anyone),
            "files": os.fspath(files),
            "max_request_bytes": max_request_bytes,
        }
        self._native: Any = None
        self._stopped = threading.Event()
        if start:
            self.start()

    @staticmethod
    def create_local_server(config: Any = None, start: bool = True) -> Server:
        return Server({"localhost": ["127.0.0.1:0"]}, config=config, start=start)

    @property
    def target(self) -> str:
        return self._native.url() if self._native else f"grpc://{self._settings['address']}"

    def start(self) -> None:
        if self._native is None:
            self._native = _native.Server(self._config, **self._settings)
            self._stopped.clear()
            _RUNNING.add(self)

    def stop(self) -> None:
        """Cancels the runs in progress, frees all state and closes the port."""
        self._native = None
        _RUNNING.discard(self)
        self._stopped.set()

    def join(self) -> None:
        self._stopped.wait()


def _only(choices: list[Any], argument: str) -> Any:
    if len(choices) != 1:
        raise ValueError(f"`{argument}` must be one of {choices}")
    return choices[0]


def replica_device_setter(
    ps_tasks: int = 0,
    ps_device: str = "/job:ps",
    worker_device: str = "/job:worker",
    merge_devices: bool = True,
    cluster: ClusterSpec | Mapping[str, Any] | None = None,
    ps_ops: Collection[str] | None = None,
    ps_strategy: Callable[[Any], int] | None = None,
) -> Callable[[Any], str] | None:
    """Places variables on parameter servers, if any. Our servers refuse a graph so split."""
    if cluster is not None:
        spec, job = ClusterSpec(cluster), DeviceSpec.from_string(ps_device).job
        ps_tasks = spec.num_tasks(job) if job in spec.jobs else 0
    if ps_tasks == 0:
        return None
    turns = itertools.cycle(range(ps_tasks))

    def choose(op: Any) -> str:
        if op.device and not merge_devices:
            return op.device
        if not ps_device or op.type not in (ps_ops or _VARIABLE_OPS):
            return merged(worker_device or "", op.device)
        task = ps_strategy(op) if ps_strategy else next(turns)
        return merged(merged(ps_device, f"/task:{task}"), op.device)

    return choose
