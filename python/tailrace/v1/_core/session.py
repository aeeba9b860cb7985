"""Sessions, which run graphs and hold the values of their variables."""

from __future__ import annotations

import linecache
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

from tailrace import _native
from tailrace.errors import OpError
from tailrace.v1._core import eager
from tailrace.v1._core.composite import IndexedSlices, SparseTensor
from tailrace.v1._core.graph import DEFAULTS, Graph, get_default_graph, pop_last
from tailrace.v1._core.operators import Operand
from tailrace.v1._core.tensor import Operation, Tensor

__all__ = ["InteractiveSession", "Session", "get_default_session"]

# So many runs that each follow new nodes from the same line mean a loop that builds.
_GROWTHS_BEFORE_WARNING = 10
_NODE_IN_MESSAGE = re.compile(r"node '([^']+)'")


class DeviceAttributes(NamedTuple):
    name: str
    device_type: str
    memory_limit_bytes: int


def _with_values(fetch: Any, values: Iterator[Any]) -> Any:
    """The structure of the fetches, with their values in their places."""
    if isinstance(fetch, (Operand, Operation, str, bytes)):
        return next(values)
    if isinstance(fetch, (list, tuple)):
        items = [_with_values(each, values) for each in fetch]
        return type(fetch)(*items) if hasattr(fetch, "_fields") else type(fetch)(items)
    if isinstance(fetch, Mapping):
        result = fetch.copy() if isinstance(fetch, dict) else {}
        result.update((key, _with_values(each, values)) for key, each in fetch.items())
        return result
    if isinstance(fetch, (SparseTensor, IndexedSlices)):
        return fetch._value_type(*[*_with_values(fetch._parts(), values), None][:3])
    return next(values)


class Session:
    """Runs parts of a graph. Any number of threads may use it at once."""

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: Any = None,
        *,
        allow_files: bool = True,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        """`allow_files` and `limits` are as for `tailrace.load`."""
        self.graph = get_default_graph() if graph is None else graph
        if not isinstance(self.graph, Graph):
            raise TypeError(f"`graph` must be a tf.Graph, but is {type(graph)}")
        self.sess_str = target
        self._config = config
        serialized = b"" if config is None else config.SerializeToString()
        self._native = _native.Session(
            self.graph._native, serialized, target or "", allow_files, dict(limits or {})
        )
        self._closed = False
        self._entered = ExitStack()
        self._graph_size = 0
        self._growths: Counter[tuple[str, int, str]] = Counter()

    @property
    def graph_def(self) -> Any:
        return self.graph.as_graph_def()

    def list_devices(self) -> list[DeviceAttributes]:
        return [DeviceAttributes(*device) for device in self._native.devices()]

    def close(self) -> None:
        """Cancels the runs in progress and frees all state."""
        self._closed = True
        self._native.close()

    @staticmethod
    def reset(target: str, containers: Any = None, config: Any = None) -> None:
        """Closes a server's sessions, and frees the state in `containers` or the default one."""
        _native.reset(target, list(containers or ()))

    @contextmanager
    def as_default(self) -> Iterator[Session]:
        stack = DEFAULTS.sessions
        stack.append(self)
        try:
            yield self
        finally:
            pop_last(stack, self)

    def _become_default(self, *others: AbstractContextManager[Any]) -> None:
        for scope in (self.as_default(), *others):
            self._entered.enter_context(scope)

    def __enter__(self) -> Session:
        self._become_default(self.graph.as_default())
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered.close()
        self.close()

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """Gives the values of `fetches`, in the same structure, with None for an operation."""
        wanted, fed = self._request(fetches, feed_dict)
        try:
            if options is None:
                values = self._native.run(wanted, fed, 0)
            elif options.trace_level and run_metadata is not None:
                values, trace = self._native.run_traced(wanted, fed, options.timeout_in_ms)
                run_metadata.ParseFromString(trace)
            else:
                values = self._native.run(wanted, fed, options.timeout_in_ms)
        except OpError as error:
            raise self._located(error) from None
        return values[0] if type(fetches) is Tensor else _with_values(fetches, iter(values))

    def make_callable(
        self, fetches: Any, feed_list: Any = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        def call(*values: Any, **options: Any) -> Any:
            return self.run(fetches, dict(zip(feed_list or (), values, strict=True)), **options)

        return call

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> Any:
        wanted, _ = self._request(fetches, None)
        fed, _ = self._request([] if feeds is None else feeds, None)
        targets = [each for each in wanted if isinstance(each, _native.Operation)]
        outputs = [each for each in wanted if isinstance(each, _native.Output)]
        return self._native.partial_run(fed, outputs, targets)

    def partial_run(self, handle: Any, fetches: Any, feed_dict: Any = None) -> Any:
        try:
            return _with_values(fetches, iter(handle.run(*self._request(fetches, feed_dict))))
        except OpError as error:
            raise self._located(error) from None

    def _request(self, fetches: Any, feed_dict: Any) -> tuple[list[Any], list[Any]]:
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        if self.graph._native.size != self._graph_size:
            self._note_growth()
        wanted: list[Any] = []
        self._add_fetch(fetches, wanted)
        fed: list[Any] = []
        if feed_dict:
            for key, value in feed_dict.items():
                self._add_feed(key, value, fed)
        return wanted, fed

    def _add_fetch(self, fetch: Any, wanted: list[Any]) -> None:
        if type(fetch) is Tensor and fetch.graph is self.graph and fetch.op._is_fetchable:
            wanted.append(fetch._native)
        elif isinstance(fetch, (list, tuple)):
            for each in fetch:
                self._add_fetch(each, wanted)
        elif isinstance(fetch, Mapping):
            self._add_fetch(list(fetch.values()), wanted)
        elif isinstance(fetch, (SparseTensor, IndexedSlices)):
            self._add_fetch(fetch._parts(), wanted)
        else:
            element = self._element(fetch, "fetch")
            if not self.graph.is_fetchable(element):
                raise ValueError(
                    f"'{element.name}' is inside a cond or a loop, so is not fetchable"
                )
            wanted.append(element._native)

    def _add_feed(self, key: Any, value: Any, fed: list[Any]) -> None:
        if isinstance(value, (Operand, SparseTensor)) and not isinstance(value, eager.EagerTensor):
            raise TypeError(
                f"The value of a feed cannot be a tf.Tensor, as that for {key!r} is. Feed a NumPy "
                "array, a number, a string or a list"
            )
        if type(key) is Tensor and key.graph is self.graph and not self.graph._unfeedable:
            fed += key._native, value
        elif isinstance(key, (tuple, SparseTensor, IndexedSlices)):
            parts = key if isinstance(key, tuple) else key._parts()
            if isinstance(key, tuple) and len(parts) != len(value):
                raise ValueError(f"A feed has {len(parts)} tensors but {len(value)} values")
            for part, its_value in zip(parts, value, strict=False):
                self._add_feed(part, its_value, fed)
        else:
            tensor = self._element(key, "feed", allow_operation=False)
            if not self.graph.is_feedable(tensor):
                raise ValueError(f"{tensor!r} may not be fed")
            fed += tensor._native, value

    def _element(self, item: Any, use: str, allow_operation: bool = True) -> Any:
        try:
            return self.graph.as_graph_element(item, allow_operation=allow_operation)
        except (TypeError, ValueError, KeyError) as error:
            kind = TypeError if isinstance(error, TypeError) or use == "feed" else ValueError
            raise kind(f"Cannot {use} {item!r:.200}: {error.args[0]}") from None

    def _located(self, error: OpError) -> OpError:
        """Adds the line of the user's program that made the node at fault."""
        named = _NODE_IN_MESSAGE.search(error.message)
        # A node that the planner made is named under the one that it stands for.
        name = named[1] if named else ""
        while name and (native := self.graph._native.find(name)) is None:
            name = name.rpartition("/")[0]
        if not name:
            return error
        error.op = self.graph._operation(native)
        for file, line, function in error.op.traceback:
            error.message += (
                f"\n\nThe node '{name}' was made at:\n"
                f'  File "{file}", line {line}, in {function}\n'
                f"    {linecache.getline(file, line).strip()}"
            )
        return error

    def _note_growth(self) -> None:
        graph = self.graph
        self._graph_size = size = graph._native.size
        if graph._has_warned_of_growth or size == 0:
            return
        origin = graph._native.origin_of(graph._native.operations(size - 1)[0])
        self._growths[origin] += 1
        if origin and self._growths[origin] == _GROWTHS_BEFORE_WARNING:
            graph._has_warned_of_growth = True
            file, line, _ = origin
            message = (
                f"The graph grows before every run: line {line} of {file} adds operations each "
                "time. Build them once, outside the loop, and feed what changes."
            )
            warnings.warn_explicit(message, RuntimeWarning, file, line)


class InteractiveSession(Session):
    """A Session that is the default one until it is closed."""

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: Any = None,
        *,
        allow_files: bool = True,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(target, graph, config, allow_files=allow_files, limits=limits)
        self._become_default(*[] if graph is None else [graph.as_default()])

    def close(self) -> None:
        super().close()
        self._entered.close()


def get_default_session() -> Session | None:
    return DEFAULTS.sessions[-1] if DEFAULTS.sessions else None
