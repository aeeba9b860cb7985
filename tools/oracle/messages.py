"""TensorFlow's protobuf classes and C library, without the seconds that importing it takes."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any


def _load(*names: str) -> tuple[Path, list[Any]]:
    spec = importlib.util.find_spec("tensorflow")
    if spec is None or spec.origin is None:
        sys.exit("the oracle needs TensorFlow 2.19 in this Python; `make oracle` sets one up")
    # An unexecuted package finds its submodules. It is forgotten, so that a real import can follow.
    sys.modules["tensorflow"] = importlib.util.module_from_spec(spec)
    modules = [importlib.import_module(f"tensorflow.core.{name}_pb2") for name in names]
    for name in [name for name in sys.modules if name.partition(".")[0] == "tensorflow"]:
        del sys.modules[name]
    return Path(spec.origin).parent, modules


_folder, (_graph, _op, _kernel, _config) = _load(
    "framework.graph", "framework.op_def", "framework.kernel_def", "protobuf.config"
)
TENSORFLOW_LIBRARY = _folder / "libtensorflow_cc.so.2"
GraphDef, OpList, KernelList = _graph.GraphDef, _op.OpList, _kernel.KernelList
ConfigProto = _config.ConfigProto
