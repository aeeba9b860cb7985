"""A model file, loaded and ready to be called."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tailrace import _native

if TYPE_CHECKING:
    from tailrace.v1 import Graph


class TensorInfo(NamedTuple):
    """An input or an output. None stands for a dimension, or a rank, that may vary."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None

    def __str__(self) -> str:
        dims = ["..."] if self.shape is None else ["?" if d is None else str(d) for d in self.shape]
        return f"{self.dtype}[{','.join(dims)}]"


class Signature(NamedTuple):
    """One way to call a model, with the names that its author gave."""

    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]

    def __str__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{key}: {info}" for key, info in side.items()) for side in self
        )
        return f"({inputs}) -> ({outputs})"


class Model:
    """What `load` gives. Any number of threads may call it at once."""

    def __init__(self, native: Any, path: str, options: dict[str, Any]) -> None:
        self._native = native
        self._path = path
        self._options = options

    @functools.cached_property
    def signatures(self) -> dict[str, Signature]:
        """Those that the file states, or else one from its placeholders to its unused results."""

        def described(side: dict[str, Any]) -> dict[str, TensorInfo]:
            return {key: TensorInfo(t.name, t.dtype_name, t.shape) for key, t in side.items()}

        found = self._native.signatures()
        return {name: Signature(*map(described, sides)) for name, sides in found.items()}

    @functools.cached_property
    def graph(self) -> Graph:
        from tailrace.v1 import Graph

        return Graph(self._native.graph())

    def run(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] = (), signature: str = ""
    ) -> dict[str, Any]:
        """Computes `outputs`, by default all of the signature's.

        A name is looked up in the signature and then in the graph, so any tensor can be fed or
        fetched. The default signature is the only one, or else "serving_default".
        """
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        return self._native.run(dict(inputs), names, signature)

    def __call__(self, given: Any = None, /, **inputs: Any) -> dict[str, Any]:
        """Runs the default signature on inputs by keyword, in a dict, or alone if there is one."""
        if isinstance(given, Mapping):
            inputs = {**given, **inputs}
        elif given is not None:
            names = self._native.input_names("")
            if len(names) != 1:
                raise TypeError(f"The model's inputs must be given by name; they are {names}")
            inputs[names[0]] = given
        return self._native.run(inputs, [], "")

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a SavedModel, with the variables as they now are."""
        self._native.save(folder)

    def __getstate__(self) -> tuple[str, dict[str, Any], dict[str, bytes]]:
        """A pickle holds the files that `save` writes, so it opens on any machine."""
        import tempfile
        from pathlib import Path

        with tempfile.TemporaryDirectory() as parent:
            self.save(folder := Path(parent, "model"))
            paths = [path for path in folder.rglob("*") if path.is_file()]
            files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
        return self._path, self._options, files

    def __setstate__(self, state: tuple[str, dict[str, Any], dict[str, bytes]]) -> None:
        import tempfile
        import weakref
        from pathlib import Path

        self._path, self._options, files = state
        # Assets may be read, and the model saved again, for as long as it lives.
        folder = tempfile.mkdtemp(prefix="tailrace-")
        weakref.finalize(self, _remove_folder, folder, os.getpid())
        for name, contents in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(contents)
        self._native = load(folder, **self._options)._native

    def __repr__(self) -> str:
        lines = "".join(f"\n  {name}{signature}" for name, signature in self.signatures.items())
        return f"<tailrace.Model {self._path!r}{lines}>"


def _remove_folder(folder: str, owner: int) -> None:
    import shutil

    if os.getpid() == owner:  # The child of a fork leaves it to its parent.
        shutil.rmtree(folder, ignore_errors=True)


def load(
    path: str | os.PathLike[str],
    *,
    tags: Sequence[str] = (),
    checkpoint: str | os.PathLike[str] = "",
    threads: int = 0,
    allow_files: bool = True,
    limits: Mapping[str, int] | None = None,
) -> Model:
    """Loads a SavedModel, a GraphDef (binary or text), or a `.meta` file with its checkpoint.

    `tags` picks one of a SavedModel's graphs. With 0 `threads`, there is one for each usable CPU.
    Without `allow_files`, no op may touch a file once the model is loaded. `limits` may set
    "memory_bytes", "image_values", "call_depth" and "rank".
    """
    chosen = [tags] if isinstance(tags, str) else list(tags)
    limits = dict(limits or {})
    native = _native.Model(path, chosen, checkpoint, threads, allow_files, limits)
    options = {"tags": chosen, "threads": threads, "allow_files": allow_files, "limits": limits}
    return Model(native, os.fspath(path), options)
