"""Variables that go with another tensor or variable, and are named after it."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf


def create_slot(
    primary: Any, val: Any, name: str, colocate_with_primary: bool = True
) -> tf.Variable:
    """`val` is its first value, or a function that builds that."""
    scope = tf.get_variable_scope().name
    full_name = "/".join(filter(None, [scope, primary.op.name, name]))
    with tf.init_scope(), tf.name_scope(""):
        is_resource = primary._is_resource if isinstance(primary, tf.Variable) else None
        return tf.Variable(val, trainable=False, name=full_name, use_resource=is_resource)


def create_zeros_slot(
    primary: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True
) -> tf.Variable:
    return create_slot(primary, lambda: tf.zeros(primary.shape, dtype or primary.dtype), name)
