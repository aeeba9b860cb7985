"""Summaries, and the event files that take them to TensorBoard."""

from __future__ import annotations

import os
import re
import time
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import messages
from tailrace.v1._core.apply import op
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__, {"_core.messages": "Event Summary"})

# A SummaryMetadata message that names TensorBoard's text plugin.
_TEXT_METADATA = b"\n\x06\n\x04text"


def _summary(
    op_type: str, name: str, family: str | None, collections: Any, *inputs: Any, **attrs: Any
) -> tf.Tensor:
    name = re.sub(r"[^-/\w.]", "_", name, flags=re.ASCII).lstrip("/")
    with tf.name_scope(f"{family}/{name}" if family else name, op_type, inputs) as scope:
        tag = "/".join(filter(None, [family, scope[:-1]]))
        summary = op(op_type, tag, *inputs, name=scope, **attrs)
        tf.add_to_collections(
            [tf.GraphKeys.SUMMARIES] if collections is None else collections, summary
        )
    return summary


def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> tf.Tensor:
    return _summary("ScalarSummary", name, family, collections, tensor)


def histogram(
    name: str, values: Any, collections: Any = None, family: str | None = None
) -> tf.Tensor:
    return _summary("HistogramSummary", name, family, collections, values)


def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> tf.Tensor:
    return _summary("ImageSummary", name, family, collections, tensor, max_images=max_outputs)


def audio(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Any = None,
    family: str | None = None,
) -> tf.Tensor:
    return _summary(
        "AudioSummaryV2", name, family, collections, tensor, sample_rate, max_outputs=max_outputs
    )


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: Any = None,
    collections: Any = None,
    family: str | None = None,
) -> tf.Tensor:
    return _summary("TensorSummaryV2", name, family, collections, tensor, b"")


def text(name: str, tensor: Any, collections: Any = None) -> tf.Tensor:
    return _summary(
        "TensorSummaryV2",
        name,
        None,
        collections,
        tf.convert_to_tensor(tensor, tf.string),
        _TEXT_METADATA,
    )


def merge(inputs: Any, collections: Any = None, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "Merge", inputs):
        merged = op("MergeSummary", tf.nest.flatten(inputs), name=name)
        tf.add_to_collections(collections or (), merged)
    return merged


def merge_all(
    key: str = tf.GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> tf.Tensor | None:
    summaries = tf.get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


class FileWriter:
    """Writes a new event file in `logdir`. It is flushed every few seconds, and when it goes."""

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        self._logdir = os.fspath(logdir)
        self._suffix = filename_suffix or ""
        self._native: Any = None
        self.reopen()
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        return self._logdir

    def reopen(self) -> Any:
        """After close(), starts another file. So does adding anything."""
        self._native = self._native or _native.EventWriter(self._logdir, self._suffix)
        return self._native

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        graph = graph_def if graph is None else graph
        serialized = (
            graph._native.to_graph_def(False)
            if isinstance(graph, tf.Graph)
            else graph.SerializeToString()
        )
        self.reopen().add_graph(serialized, int(global_step or 0))
        self.flush()

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        serialized = summary if isinstance(summary, bytes) else summary.SerializeToString()
        self.reopen().add_summary(serialized, int(global_step or 0))

    def add_event(self, event: Any) -> None:
        self.reopen().add_event(event.SerializeToString())

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        tagged = {"tag": tag, "run_metadata": run_metadata.SerializeToString()}
        self.add_event(
            messages.Event(
                wall_time=time.time(), step=int(global_step or 0), tagged_run_metadata=tagged
            )
        )

    def flush(self) -> None:
        if self._native is not None:
            self._native.flush()

    def close(self) -> None:
        self.flush()
        self._native = None

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FileWriterCache:
    """One writer for each folder."""

    _writers: dict[str, FileWriter] = {}  # noqa: RUF012

    @classmethod
    def get(cls, logdir: str) -> FileWriter:
        if logdir not in cls._writers:
            cls._writers[logdir] = FileWriter(logdir, tf.get_default_graph())
        return cls._writers[logdir]

    @classmethod
    def clear(cls) -> None:
        while cls._writers:
            cls._writers.popitem()[1].close()
