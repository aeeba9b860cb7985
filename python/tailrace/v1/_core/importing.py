"""Bringing in graphs and ops from files."""

from __future__ import annotations

import ctypes
import os
import re
import types
from typing import Any

from tailrace import _native
from tailrace.v1._core.apply import wrap
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.graph import get_default_graph

__all__ = ["import_graph_def", "load_library", "load_op_library"]


def native_input_map(input_map: Any) -> dict[str, Any]:
    graph = get_default_graph()
    tensors = {name: convert_to_tensor(value) for name, value in (input_map or {}).items()}
    return {name: graph.as_graph_element(tensor)._native for name, tensor in tensors.items()}


def import_graph_def(
    graph_def: Any,
    input_map: Any = None,
    return_elements: Any = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> Any:
    """Adds the nodes to the default graph under `name`, by default "import"."""
    graph = get_default_graph()
    graph._check_not_finalized()
    if not isinstance(graph_def, bytes):
        graph_def = graph_def.SerializeToString()
    wanted = [each if isinstance(each, str) else each.decode() for each in return_elements or ()]
    prefix = "import" if name is None else name.removesuffix("/")
    prefix = graph.unique_name(prefix) if prefix else graph.get_name_scope()
    size_before = graph.version
    tensors, operations, missing = graph._native.import_graph_def(
        graph_def, prefix, native_input_map(input_map), wanted
    )
    if missing:
        names = ", ".join(f"{node}:{index}" for node, index in missing)
        raise ValueError(f"Attempted to map inputs that were not found in graph_def: {names}")
    rules = graph._thread.gradient_names
    for each in graph._native.operations(size_before) if rules else ():
        if each.type in rules:
            graph._native.set_text_attr(each, "_gradient_op_type", rules[each.type])
    tensors, operations = map(graph._tensor, tensors), map(graph._operation, operations)
    return return_elements and [next(tensors if ":" in each else operations) for each in wanted]


def load_library(library_location: str | os.PathLike[str]) -> None:
    load_op_library(library_location)


def load_op_library(library_filename: str | os.PathLike[str]) -> types.ModuleType:
    """Loads a plugin that is written against the C op API, and gives a function for each op."""
    c_api = os.path.join(os.path.dirname(_native.__file__), "lib", "libtailrace_c.so")
    ctypes.CDLL(c_api, ctypes.RTLD_GLOBAL)
    module = types.ModuleType(os.path.basename(library_filename))
    for op_type in _native.load_plugin(os.fspath(library_filename)):
        snake_case = re.sub(
            r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", op_type
        ).lower()
        vars(module)[op_type] = vars(module)[snake_case] = wrap(op_type)
    return module
