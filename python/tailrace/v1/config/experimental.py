"""The older home of tf.config's functions."""

from typing import Any

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "config": (
            "get_visible_devices list_logical_devices list_physical_devices set_visible_devices"
        )
    },
)


def set_memory_growth(device: Any, enable: bool) -> None:
    """A GPU's memory is always taken as it is needed."""
