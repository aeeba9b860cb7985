"""GraphDef, ConfigProto and the other message classes, as attributes of this module.

The protobuf package makes them on first use from the engine's own schemas, in a pool of their own,
so they cannot clash with TensorFlow's.
"""

from __future__ import annotations

import functools
from typing import Any

from tailrace import _native

# Each comes after those that it imports.
_SCHEMAS = ("tensor", "graph", "training", "meta_graph", "config", "trace", "example", "summary")
# The engine only passes these on, and so declares them as bytes. None stands for text.
_FIELD_TYPES = {
    ("Value", "tag"): None,
    ("Value", "node_name"): None,
    ("Audio", "content_type"): None,
    ("Event", "file_version"): None,
    ("Event", "summary"): ".tailrace.proto.Summary",
}


def _retype(message: Any) -> None:
    for field in message.field:
        if (message.name, field.name) not in _FIELD_TYPES:
            continue
        if type_name := _FIELD_TYPES[message.name, field.name]:
            field.type, field.type_name = field.TYPE_MESSAGE, type_name
        else:
            field.type = field.TYPE_STRING
    for nested in message.nested_type:
        _retype(nested)


@functools.cache
def _classes() -> dict[str, Any]:
    try:
        from google.protobuf import descriptor_pb2, message_factory
    except ImportError as error:
        raise ImportError(
            "GraphDef, ConfigProto and the other messages need the protobuf package: "
            "pip install protobuf"
        ) from error
    files = [
        descriptor_pb2.FileDescriptorProto.FromString(_native.schema(f"tailrace/{name}.proto"))
        for name in _SCHEMAS
    ]
    for file in files:
        for message in file.message_type:
            _retype(message)
    classes = message_factory.GetMessages(files)
    return {name.removeprefix("tailrace.proto."): cls for name, cls in classes.items()}


def __getattr__(name: str) -> Any:
    if not name[0].isupper() or name not in _classes():
        raise AttributeError(name)
    return _classes()[name]
