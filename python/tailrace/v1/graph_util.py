"""Pruning and freezing GraphDefs."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import messages
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__, {"": "import_graph_def"})

_VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")


def _node_name(input_name: str) -> str:
    return input_name.removeprefix("^").partition(":")[0]


def _with_nodes(graph_def: Any, nodes: Iterable[Any]) -> Any:
    result = messages.GraphDef(library=graph_def.library, versions=graph_def.versions)
    result.node.extend(nodes)
    return result


def extract_sub_graph(graph_def: Any, dest_nodes: Iterable[str]) -> Any:
    """The nodes that these need."""
    if isinstance(dest_nodes, str):
        raise TypeError("dest_nodes must be a list of names")
    nodes = {node.name: node for node in graph_def.node}
    needed, pending = set[str](), list(dest_nodes)
    while pending:
        if (name := pending.pop()) not in nodes:
            raise AssertionError(f"{name} is not in graph")
        if name not in needed:
            needed.add(name)
            pending += map(_node_name, nodes[name].input)
            # TensorFlow refuses a node that is to be placed with one that is absent.
            places = nodes[name].attr["_class"].list.s if "_class" in nodes[name].attr else ()
            pending += filter(
                nodes.__contains__, (each.decode().removeprefix("loc:@") for each in places)
            )
    return _with_nodes(graph_def, (node for node in graph_def.node if node.name in needed))


def convert_variables_to_constants(
    sess: tf.Session,
    input_graph_def: Any,
    output_node_names: list[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> Any:
    """What the outputs need, with the session's values as constants in place of variables."""
    graph_def = extract_sub_graph(input_graph_def, output_node_names)
    variables = [node for node in graph_def.node if node.op in _VARIABLE_OPS]
    chosen = [
        node
        for node in variables
        if (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    ]
    values = sess.run({node.name: sess.graph.find_variable(node.name) for node in chosen})
    if any(node.op == "VarHandleOp" for node in chosen):
        if len(chosen) < len(variables):
            raise NotImplementedError("Resource variables are frozen all together, or not at all")
        return _frozen_by_engine(graph_def, values, output_node_names)
    for node in chosen:
        dtype = node.attr["dtype"].type
        node.op = "Const"
        node.ClearField("attr")
        node.attr["dtype"].type = dtype
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(values[node.name], dtype))
    return graph_def


def _frozen_by_engine(graph_def: Any, values: dict[str, Any], outputs: list[str]) -> Any:
    """Whatever takes a resource's handle has to change too, in functions and loops as well."""
    with tf.Session(graph=tf.Graph()) as session:
        operations = tf.import_graph_def(graph_def, return_elements=outputs, name="")
        for name, value in values.items():
            session.graph.find_variable(name).load(value)  # type: ignore[union-attr]
        tensors = [tensor._native for operation in operations for tensor in operation.outputs]
        return tf.Graph(_native.freeze(session._native, tensors)).as_graph_def()


def remove_training_nodes(input_graph: Any, protected_nodes: Collection[str] | None = None) -> Any:
    """Leaves out the CheckNumerics and Identity nodes that only pass a value on."""
    controls = {
        _node_name(each) for node in input_graph.node for each in node.input if each[0] == "^"
    }
    used = {_node_name(each) for node in input_graph.node for each in node.input}
    passed = {
        node.name: node.input[0]
        for node in input_graph.node
        if node.op in ("Identity", "CheckNumerics")
        and len(node.input) == 1
        and node.name in used
        and node.name not in controls
        and node.name not in (protected_nodes or ())
    }
    result = _with_nodes(
        input_graph, (node for node in input_graph.node if node.name not in passed)
    )
    for node in result.node:
        node.attr.pop("_class", None)
        for i, name in enumerate(node.input):
            while _node_name(name) in passed:
                name = passed[_node_name(name)]
            node.input[i] = name
    return result
