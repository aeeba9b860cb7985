"""Applying an op by name: as a new node of a graph, or at once under eager execution."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core import eager, literals
from tailrace.v1._core.conversion import convert_to_tensor, first_tensor_in
from tailrace.v1._core.dtypes import BY_NUMBER, DType, as_dtype
from tailrace.v1._core.graph import DEFAULTS, Graph, executing_eagerly
from tailrace.v1._core.scopes import graph_of
from tailrace.v1._core.shapes import TensorShape
from tailrace.v1._core.signatures import AttrRule, Parameter, Signature, signature_of
from tailrace.v1._core.tensor import Operation, Tensor


def _attr_item(kind: str, value: Any) -> Any:
    if kind == "type":
        return as_dtype(value).base_dtype.as_datatype_enum
    if kind == "shape":
        if isinstance(value, (list, tuple)):
            value = [None if dim == -1 else dim for dim in value]
        return TensorShape(value)._dims
    if kind == "tensor":
        is_message = hasattr(value, "tensor_content")
        array, dtype = literals.to_array(tf.make_ndarray(value) if is_message else value)
        return array, dtype.as_datatype_enum
    if kind == "func":
        return getattr(value, "name", value)
    if kind == "int" and not isinstance(value, (str, bytes)):
        return int(value)
    if kind == "bool" and value in (0, 1):
        return bool(value)
    return value


def _native_attrs(
    op_type: str, rules: dict[str, AttrRule], attrs: dict[str, Any]
) -> dict[str, Any]:
    converted = {}
    for name, value in attrs.items():
        rule = rules.get(name)
        if rule is None and not name.startswith("_"):
            raise TypeError(f"{op_type} has no argument named '{name}'")
        if value is None:
            continue
        try:
            if rule is None:
                converted[name] = value
            elif rule.is_list:
                converted[name] = [_attr_item(rule.kind, item) for item in value]
            else:
                converted[name] = _attr_item(rule.kind, value)
        except TypeError as error:
            raise TypeError(f"The argument '{name}' of {op_type} cannot be {value!r}: {error}")  # noqa: B904
    return converted


class _Inputs:
    """Converts an op's inputs to tensors, and works out the attributes that are their types."""

    def __init__(self, op_type: str, signature: Signature, attrs: dict[str, Any]) -> None:
        self._op_type = op_type
        self._signature = signature
        self._attrs = attrs

    def convert(self, values: Sequence[Any]) -> list[Any]:
        parameters = self._signature.inputs
        # Tensors decide the types, and then literals follow them.
        for parameter, value in zip(parameters, values, strict=True):
            name = parameter.type_attr
            if name and name not in self._attrs and (first := first_tensor_in(value)) is not None:
                self._attrs[name] = first.dtype.base_dtype.as_datatype_enum
        return list(map(self._argument, parameters, values))

    def _argument(self, parameter: Parameter, value: Any) -> Any:
        if not parameter.is_list:
            return self._tensor(parameter, value, parameter.name)
        if isinstance(value, (Tensor, str, bytes)) or not hasattr(value, "__iter__"):
            raise TypeError(f"Expected a list for '{parameter.name}' of {self._op_type}: {value!r}")
        items = list(value)
        dtypes = self._attrs.get(parameter.types_attr, [0] * len(items))
        tensors = [
            self._tensor(
                parameter._replace(dtype=parameter.dtype or dtype), item, f"{parameter.name}_{i}"
            )
            for i, (item, dtype) in enumerate(zip(items, dtypes, strict=True))
        ]
        if parameter.types_attr:
            self._attrs[parameter.types_attr] = [int(t.dtype.base_dtype) for t in tensors]
        else:
            self._attrs[parameter.length_attr] = len(tensors)
        return tensors

    def _tensor(self, parameter: Parameter, value: Any, name: str) -> Tensor:
        number = parameter.dtype or self._attrs.get(parameter.type_attr)
        wanted = BY_NUMBER[number] if number else None
        rule = self._signature.attrs.get(parameter.type_attr)
        if isinstance(value, Tensor):
            tensor = value
        elif isinstance(value, tf.Variable):
            wants_handle = parameter.is_ref or wanted is tf.resource
            tensor = value.handle if wants_handle else value.value()
        else:
            tensor = self._converted(value, wanted, rule, name)
        dtype = tensor._dtype.base_dtype
        if wanted is not None and dtype is not wanted:
            raise TypeError(
                f"Input '{parameter.name}' of '{self._op_type}' Op has type {dtype.name} that does "
                f"not match type {wanted.name}; use tf.cast"
            )
        if parameter.is_ref and not tensor._dtype._is_ref_dtype:
            raise TypeError(f"Input '{parameter.name}' of '{self._op_type}' must be a variable")
        if rule is not None:
            if rule.allowed_types and dtype not in rule.allowed_types:
                allowed = ", ".join(each.name for each in rule.allowed_types)
                raise TypeError(
                    f"Value passed to parameter '{parameter.name}' of '{self._op_type}' has "
                    f"DataType {dtype.name} not in list of allowed values: {allowed}"
                )
            self._attrs[parameter.type_attr] = dtype.as_datatype_enum
        return tensor

    def _converted(
        self, value: Any, wanted: DType | None, rule: AttrRule | None, name: str
    ) -> Tensor:
        hint = None
        if wanted is None and rule is not None:
            hint = rule.default
            if rule.allowed_types and first_tensor_in(value) is None:
                # A literal keeps its own kind where the op takes it, and an empty list has none.
                array, own = literals.to_array(value)
                if own in rule.allowed_types:
                    hint = hint if hint and hint._kind == own._kind == "i" else own
                elif hint is None and array.size == 0:
                    hint = tf.int32 if tf.int32 in rule.allowed_types else rule.allowed_types[0]
        try:
            return convert_to_tensor(value, wanted, name, hint)
        except TypeError as error:
            raise TypeError(f"For the input '{name}' of {self._op_type}: {error}") from None


def add_node(
    graph: Graph, op_type: str, inputs: list[Any], attrs: dict[str, Any], name: str | None
) -> Operation:
    """Takes tensors, lists of them, and attributes as the engine does."""
    graph._check_not_finalized()
    if name:
        graph._check_name(name)

    def native(value: Any) -> Any:
        if isinstance(value, list):
            return [native(item) for item in value]
        return (value if value.graph is graph else graph._capture(value))._native

    thread = graph._thread
    if op_type in thread.gradient_names:
        attrs["_gradient_op_type"] = thread.gradient_names[op_type]
    arguments = [native(value) for value in inputs]
    try:
        operation = graph._operation(graph._native.add(op_type, arguments, attrs, name or ""))
    except ValueError as error:
        node, _, cause = str(error).partition("): ")
        shapes = ", ".join(str(tensor.shape) for tensor in tf.nest.flatten(inputs))
        where = f"{node}){f', whose inputs have shapes {shapes}' if shapes else ''}"
        raise ValueError(f"{cause[:1].upper()}{cause[1:]}, for {where}") from None
    operation._is_fetchable = not graph._native.scopes.is_in_flow
    for choose in thread.device_functions:
        operation._set_device(str(choose(operation) or ""))
    return operation


def _grouped(signature: Signature, outputs: list[Tensor], attrs: dict[str, Any]) -> Any:
    results = signature.grouped(signature.outputs, outputs, attrs)
    return results[0] if len(results) == 1 else signature.results(*results)


def op(op_type: str, /, *inputs: Any, name: str | None = None, **attrs: Any) -> Any:
    """Applies an op of the engine's table to inputs in the order of its signature.

    An input is anything that converts to a tensor, or a list of such. An attribute that is None
    takes its default. The result is a tensor, a list, or a named tuple with one of those for each
    output; or the Operation, if there are no outputs.
    """
    signature = signature_of(op_type)
    if len(inputs) != len(signature.inputs):
        names = ", ".join(parameter.name for parameter in signature.inputs)
        raise TypeError(f"{op_type} takes the inputs ({names}), but is given {len(inputs)}")
    attrs = _native_attrs(op_type, signature.attrs, attrs)
    converter = _Inputs(op_type, signature, attrs)
    if executing_eagerly():
        outputs = eager.execute(op_type, converter.convert(inputs), attrs)
        return _grouped(signature, outputs, attrs) if signature.outputs else None

    graph = graph_of(inputs)
    if all(isinstance(value, Tensor) for value in inputs):
        tensors = converter.convert(inputs)
    else:
        # The constants for literals are named under the operation.
        DEFAULTS.graphs.append(graph)
        try:
            with graph.name_scope(name or op_type) as name:
                tensors = converter.convert(inputs)
        finally:
            DEFAULTS.graphs.pop()
    operation = add_node(graph, op_type, tensors, attrs, name)
    return _grouped(signature, operation.outputs, attrs) if signature.outputs else operation


def wrap(op_type: str, default_name: str | None = None, **aliases: str) -> Callable[..., Any]:
    """A function for an op, with the arguments that TensorFlow's generated one has.

    Those are the inputs, the attributes without defaults, the others, and `name`. `aliases` gives
    further keywords for them, such as axis="dim".
    """

    def function(*args: Any, **keywords: Any) -> Any:
        signature = signature_of(op_type)
        arguments = signature.arguments
        if len(args) > len(arguments):
            raise TypeError(f"{op_type} takes {len(arguments)} arguments, but got {len(args)}")
        given = dict(zip(arguments.values(), args, strict=False))
        for key, value in keywords.items():
            given[aliases.get(key) or arguments.get(key, key)] = value
        try:
            inputs = [given.pop(parameter.name) for parameter in signature.inputs]
        except KeyError as missing:
            raise TypeError(f"{op_type} needs the argument {missing}") from None
        return op(op_type, *inputs, name=given.pop("name", None) or default_name, **given)

    function.__name__ = function.__qualname__ = op_type
    function.__doc__ = f"Applies the op {op_type}."
    return function
