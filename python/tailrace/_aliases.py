"""Has `import tensorflow`, and the imports of its much-used internals, give tailrace.v1."""

from __future__ import annotations

import fnmatch
import importlib
import importlib.abc
import importlib.machinery
import re
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core.namespace import absent

_RAW_OPS = "raw_ops"
# For each pattern of a module under `tensorflow`, the namespaces of tailrace.v1 that have its
# names, with a dot for the top level. The first match counts. Other modules are namespaces.
_HOMES = {
    "core.*_pb2": "_core.messages",
    "python.client.*": "_internals .",
    "python.data*": "data data.experimental",
    "python.eager.*": "_internals .",
    "python.framework.errors*": "errors",
    "python.framework.graph_io": "train",
    "python.framework.graph_util*": "graph_util",
    "python.framework.test_util": "test",
    "python.framework.*": "_internals . _core.shapes",
    "python.layers.utils": "_internals",
    "python.layers*": "layers",
    "python.lib.io.*": "io python_io gfile",
    "python.ops.gen_*": f"{_RAW_OPS} . nn",
    "python.ops.image_ops*": "image",
    "python.ops.init_ops": ". initializers",
    "python.ops.linalg_ops": ". linalg",
    "python.ops.lookup_ops": "lookup contrib.lookup .",
    "python.ops.losses*": "losses",
    "python.ops.metrics*": "metrics",
    "python.ops.rnn_cell*": "nn.rnn_cell contrib.rnn",
    "python.ops.rnn": "nn contrib.rnn",
    "python.ops.nn*": "nn",
    "python.ops.*": "_internals . math nn sparse strings io",
    "python.platform.app": "app",
    "python.platform.flags": "flags",
    "python.platform.gfile": "gfile",
    "python.platform.googletest": "test",
    "python.platform.test": "test",
    "python.platform.tf_logging": "logging",
    "python.pywrap_tensorflow": "train",
    "python.saved_model*": "saved_model",
    "python.summary*": "summary train",
    "python.tools.inspect_checkpoint": "_internals",
    "python.training.moving_averages": "train._averages",
    "python.training.slot_creator": "train._slots",
    "python.training.training_ops": _RAW_OPS,
    "python.training*": "train",
    "python.util.compat": "compat",
    "python.util.nest": "nest",
    "contrib.*.python*": "",
}
_PACKAGES = re.compile(
    r"python(\.(client|eager|framework|lib(\.io)?|ops|platform|tools|util))?|core(\.\w+)?"
)


def _namespace(path: str) -> Any:
    """None if tailrace.v1 has none of that name."""
    if path.startswith("_") or "._" in path:
        return importlib.import_module(f"tailrace.v1.{path}")
    found: Any = tf
    for part in filter(None, path.split(".")):
        found = getattr(found, part, None)
    return found


def _homes_of(path: str) -> list[str] | None:
    if _PACKAGES.fullmatch(path):
        return []
    for pattern, homes in _HOMES.items():
        if fnmatch.fnmatchcase(path, pattern):
            # The parts of contrib.X.python are all in contrib.X.
            return homes.split() or [path.partition(".python")[0]]
    return [path] if isinstance(_namespace(path), ModuleType) else None


def _raw_op(snake_case: str) -> Any:
    """As the generated modules have them, such as `conv2d_backprop_input`."""
    letters = snake_case.replace("_", "")
    op_type = next((each for each in _native.op_names() if each.lower() == letters), None)
    return op_type and getattr(tf.raw_ops, op_type)


class _Alias(ModuleType):
    """A module of TensorFlow's, which takes its names from some of ours."""

    def __init__(self, name: str, homes: list[str]) -> None:
        super().__init__(name)
        self.__homes = homes

    def __getattr__(self, name: str) -> Any:
        for home in self.__homes:
            if home == _RAW_OPS and (function := _raw_op(name)):
                return function
            if hasattr(namespace := _namespace(home), name) and namespace is not None:
                return getattr(namespace, name)
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        if not name.startswith("_") and _homes_of(_path_of(f"{self.__name__}.{name}")) == []:
            return importlib.import_module(f"{self.__name__}.{name}")
        raise AttributeError(absent(f"{self.__name__}.{name}"))

    def __dir__(self) -> list[str]:
        return [name for home in self.__homes for name in dir(_namespace(home))]


def _path_of(module: str) -> str:
    return re.sub(r"^tensorflow(\.compat\.v1)?\.?", "", module)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname.partition(".")[0] != "tensorflow":
            return None
        if (homes := _homes_of(_path_of(fullname))) is None:
            raise ImportError(absent(fullname), name=fullname)
        return importlib.machinery.ModuleSpec(fullname, self, loader_state=homes, is_package=True)

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _Alias(spec.name, spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        """An alias has no code."""


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class InheritedPath(str):
    """An entry of sys.path that installs the aliases in the children of multiprocessing.

    A child that is not forked unpickles its parent's sys.path before it imports the script.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _path_in_child, (str(self),)


def _path_in_child(path: str) -> InheritedPath:
    install()
    return InheritedPath(path)
