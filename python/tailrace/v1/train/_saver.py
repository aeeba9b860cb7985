"""Saving and restoring variables, and the graphs that go with them."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import eager, messages
from tailrace.v1._core.importing import native_input_map
from tailrace.v1.train import _checkpoints
from tailrace.v1.train._checkpoints import Path

_TENSORFLOWS_OWN_RECORDS = ("queue_runners", "savers", "cond_context", "while_context")


def _variable_in(item: Any) -> tf.Variable:
    variable = item.graph.find_variable(item.name) if type(item) is tf.Tensor else item
    if not isinstance(variable, tf.Variable):
        raise TypeError(f"Only variables can be saved, and {item!r} is not one")
    return variable


class Saver:
    """Saves the variables that there are when it is made, as V2 checkpoints.

    It adds the usual `save/` operations for other programs to run, but does not run them itself.
    It deletes only checkpoints that it wrote, or was told of by recover_last_checkpoints.
    """

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: Any = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if reshape:
            raise NotImplementedError("A Saver cannot reshape what it restores")
        if saver_def is not None:
            meta = messages.MetaGraphDef(saver_def=saver_def).SerializeToString()
            graph = tf.get_default_graph()
            natives = _native.MetaGraph.from_bytes(meta).saved_in(graph._native)[0]
            var_list = {name: tf.Variable._of(graph, each) for name, each in natives.items()}
        self._var_list = var_list
        self._definition = b"" if saver_def is None else saver_def.SerializeToString()
        self._defined_count = len(var_list) if saver_def else -1  # Of the variables that it saves.
        self._allows_empty = allow_empty
        self._max_to_keep = max_to_keep or 0
        self._step_digits = 8 if pad_step_number else 0
        self._seconds_between_kept = keep_checkpoint_every_n_hours * 3600
        self._next_kept_at = time.time() + self._seconds_between_kept
        self._written: dict[str, float] = {}  # With the time of each, the oldest first.
        self._variables: dict[str, tf.Variable] | None = None
        if not defer_build:
            self.build()

    def build(self) -> None:
        self._natives()
        self._serialized_definition()

    def _choose_variables(self) -> None:
        given = tf.global_variables() if self._var_list is None else self._var_list
        if isinstance(given, Mapping):
            self._variables = {name: _variable_in(each) for name, each in given.items()}
        else:
            self._variables = {each.op.name: each for each in map(_variable_in, given)}
        if not self._variables and not self._allows_empty:
            raise ValueError("No variables to save")

    def _natives(self) -> dict[str, Any]:
        if self._variables is None:
            self._choose_variables()
        present = (self._variables or {}).items()
        return {name: each._native for name, each in present if not each.op._native.is_removed}

    @property
    def last_checkpoints(self) -> list[str]:
        return list(self._written)

    def set_last_checkpoints(self, last_checkpoints: list[str]) -> None:
        self._written = dict.fromkeys(last_checkpoints, 0.0)

    def recover_last_checkpoints(self, checkpoint_paths: list[str]) -> None:
        self.set_last_checkpoints(list(filter(_checkpoints.checkpoint_exists, checkpoint_paths)))

    def _serialized_definition(self) -> bytes:
        """The operations are made again if a variable has been removed, since they go with it."""
        natives = self._natives()
        variable = next(iter((self._variables or {}).values()), None)
        if (
            natives
            and variable is not None
            and not variable._is_eager
            and len(natives) != self._defined_count
        ):
            variable.graph._check_not_finalized()
            native = variable.graph._native
            self._definition = _native.add_saver_operations(native, natives, self._max_to_keep)
            self._defined_count = len(natives)
        return self._definition if natives else b""

    def as_saver_def(self) -> Any:
        return messages.SaverDef.FromString(self._serialized_definition())

    saver_def = property(as_saver_def)

    def _expired(self) -> list[str]:
        expired = []
        while 0 < self._max_to_keep < len(self._written):
            oldest = next(iter(self._written))
            if self._written.pop(oldest) > self._next_kept_at:
                self._next_kept_at += self._seconds_between_kept
            else:
                expired.append(oldest)
        return expired

    def save(
        self,
        sess: Any,
        save_path: Path,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
    ) -> str:
        """Writes the checkpoint "PATH-STEP", or "PATH", and returns that name."""
        session = _session(sess)
        prefix = os.fsdecode(save_path)
        folder, base = os.path.split(prefix)
        if global_step is not None:
            step = (
                session.run(global_step)
                if isinstance(global_step, tf.Variable) or type(global_step) is tf.Tensor
                else global_step
            )
            prefix += f"-{int(step):0{self._step_digits}}"
        elif base == (latest_filename or "checkpoint"):
            raise ValueError(f"'{prefix}' is the name of the file that lists the checkpoints")
        _native.save(session._native, self._natives(), prefix)
        if write_meta_graph and not eager.is_home(session.graph):
            meta = _meta_graph_bytes(session.graph, self._serialized_definition())
            _native.write_file(f"{prefix}.{meta_graph_suffix}", meta)
        if write_state:
            real = os.path.realpath
            self._written = {p: t for p, t in self._written.items() if real(p) != real(prefix)}
            self._written[prefix] = time.time()
            expired = self._expired()
            _checkpoints.update_checkpoint_state(
                folder, prefix, self.last_checkpoints, latest_filename
            )
            for each in expired:
                _checkpoints.remove_checkpoint(each)
        return prefix

    def restore(self, sess: Any, save_path: Path | None) -> None:
        """If a variable is missing or does not fit, none is changed."""
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        if not _checkpoints.checkpoint_exists(save_path):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {save_path}")
        _native.restore(_session(sess)._native, self._natives(), os.fsdecode(save_path))

    def export_meta_graph(self, filename: Path | None = None, **options: Any) -> Any:
        saver_def = self.as_saver_def() if self._natives() else None
        return export_meta_graph(filename, saver_def=saver_def, **options)


def _meta_graph_bytes(graph: tf.Graph, saver_def: bytes, collection_list: Any = None) -> bytes:
    graph._hand_over_collections(collection_list)
    return _native.meta_graph_bytes(graph._native, saver_def)


def _session(sess: Any) -> tf.Session:
    session = eager.home() if sess is None and tf.executing_eagerly() else sess
    if not isinstance(session, tf.Session):
        raise TypeError(f"`sess` must be a Session, but is {sess!r}")
    if session._closed:
        raise RuntimeError("Attempted to use a closed Session.")
    return session


def _write_message(file: Path, message: Any, as_text: bool) -> None:
    _native.write_file(file, str(message).encode() if as_text else message.SerializeToString())


def export_meta_graph(
    filename: Path | None = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Any = None,
    as_text: bool = False,
    graph: tf.Graph | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
) -> Any:
    """The graph, or `graph_def` in its place, with its collections."""
    definition = b"" if saver_def is None else saver_def.SerializeToString()
    serialized = _meta_graph_bytes(graph or tf.get_default_graph(), definition, collection_list)
    meta = messages.MetaGraphDef.FromString(serialized)
    if graph_def is not None:
        meta.graph_def.CopyFrom(graph_def)
    if meta_info_def is not None:
        meta.meta_info_def.CopyFrom(meta_info_def)
    for node in meta.graph_def.node if clear_devices else ():
        node.device = ""
    if filename is not None:
        _write_message(filename, meta, as_text)
    return meta


def import_native_meta_graph(meta: Any, import_scope: str | None, input_map: Any) -> Saver | None:
    graph = tf.get_default_graph()
    graph._check_not_finalized()
    prefix = graph.unique_name(import_scope) if import_scope else graph.get_name_scope()

    def wrapped(item: Any) -> Any:
        if isinstance(item, _native.Variable):
            return tf.Variable._of(graph, item)
        if isinstance(item, _native.Output):
            return graph._tensor(item)
        return graph._operation(item) if isinstance(item, _native.Operation) else item

    for key, items in meta.import_into(graph._native, prefix, native_input_map(input_map)).items():
        if key not in _TENSORFLOWS_OWN_RECORDS:
            collection = graph.get_collection_ref(key)
            known = {each for each in collection if isinstance(each, tf.Variable)}
            collection += [each for each in map(wrapped, items) if each not in known]
    saved, max_to_keep = meta.saved_in(graph._native)
    if not saved:
        return None
    saver = Saver(
        {name: wrapped(each) for name, each in saved.items()},
        max_to_keep=max_to_keep,
        defer_build=True,
    )
    saver._definition, saver._defined_count = meta.saver_def(), len(saved)
    return saver


def import_meta_graph(
    meta_graph_or_file: Any,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: Any = None,
) -> Saver | None:
    """Adds a MetaGraph to the default graph, and gives a Saver for its variables if it has any."""
    if isinstance(meta_graph_or_file, (str, os.PathLike)):
        if not os.path.exists(meta_graph_or_file):
            raise OSError(f"File {meta_graph_or_file} does not exist.")
        meta = _native.MetaGraph.from_file(meta_graph_or_file)
    else:
        meta = _native.MetaGraph.from_bytes(meta_graph_or_file.SerializeToString())
    return import_native_meta_graph(meta, import_scope, input_map)


def write_graph(graph_or_graph_def: Any, logdir: Path, name: str, as_text: bool = True) -> str:
    path = os.path.join(logdir, name)
    if isinstance(graph_or_graph_def, tf.Graph):
        _native.write_file(path, graph_or_graph_def._native.to_graph_def(as_text))
    else:
        _write_message(path, graph_or_graph_def, as_text)
    return path
