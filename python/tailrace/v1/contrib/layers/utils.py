"""Collections of layers' outputs, which networks give out as their end points."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.nn._windows import Layout

__getattr__ = lazy_attributes(
    __name__, {"": "constant_value=get_static_value", "nn._activations": "smart_cond=choose"}
)


def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    if collections:
        outputs.aliases = [*getattr(outputs, "aliases", ()), alias.removesuffix("/")]
        tf.add_to_collections(collections, outputs)
    return outputs


def get_tensor_aliases(tensor: Any) -> list[str]:
    return getattr(tensor, "aliases", None) or [tensor.name.removesuffix(":0")]


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> dict[str, Any]:
    tensors = tf.get_collection(collection)
    if clear_collection:
        tf.get_default_graph().clear_collection(collection)
    return OrderedDict((alias, each) for each in tensors for alias in get_tensor_aliases(each))


def get_variable_collections(variables_collections: Any, name: str) -> Any:
    is_by_name = isinstance(variables_collections, dict)
    return variables_collections.get(name) if is_by_name else variables_collections


def last_dimension(shape: tf.TensorShape, min_rank: int = 1) -> int:
    if (size := tf.dimension_value(shape.with_rank_at_least(min_rank)[-1])) is None:
        raise ValueError(f"The last dimension of the shape {shape} must be known")
    return size


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    return tuple(Layout(2, False).spatial(int_or_tuple, "int_or_tuple"))
