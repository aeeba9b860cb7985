"""The switches by which TensorFlow 2 changes the v1 API. All start as in TensorFlow 1."""

from __future__ import annotations

from typing import Any

__all__ = [
    "disable_control_flow_v2", "disable_eager_execution", "disable_resource_variables",
    "disable_tensor_equality", "disable_v2_behavior", "disable_v2_tensorshape",
    "enable_control_flow_v2", "enable_eager_execution", "enable_resource_variables",
    "enable_v2_behavior", "enable_v2_tensorshape", "resource_variables_enabled",
]  # fmt: skip


class Behavior:
    eager = False
    plain_dimensions = False
    resource_variables = False
    was_set_to_v1 = False


def disable_v2_behavior() -> None:
    Behavior.eager = Behavior.plain_dimensions = Behavior.resource_variables = False
    Behavior.was_set_to_v1 = True


def enable_v2_behavior() -> None:
    Behavior.eager = Behavior.plain_dimensions = Behavior.resource_variables = True


def enable_eager_execution(
    config: Any = None, device_policy: Any = None, execution_mode: Any = None
) -> None:
    Behavior.eager = True


def disable_eager_execution() -> None:
    """Only scripts that were ported to TensorFlow 2 call this, and they expect its other ways."""
    Behavior.eager = False
    if not Behavior.was_set_to_v1:
        Behavior.plain_dimensions = Behavior.resource_variables = True


def enable_v2_tensorshape() -> None:
    Behavior.plain_dimensions = True


def disable_v2_tensorshape() -> None:
    Behavior.plain_dimensions = False


def enable_resource_variables() -> None:
    Behavior.resource_variables = True


def disable_resource_variables() -> None:
    Behavior.resource_variables = False


def resource_variables_enabled() -> bool:
    return Behavior.resource_variables


def enable_control_flow_v2() -> None:
    """Has no effect: one form of cond and loop does all that either of TensorFlow's does."""


def disable_control_flow_v2() -> None:
    """Has no effect."""


def disable_tensor_equality() -> None:
    """Has no effect: tensors of a graph are always compared by identity."""
