"""The devices that there are."""

from __future__ import annotations

from typing import Any, NamedTuple

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def _types(wanted: str | None) -> list[str]:
    with tf.Session(graph=tf.Graph()) as session:
        return [d.device_type for d in session.list_devices() if wanted in (None, d.device_type)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice(f"/physical_device:{each}:0", each) for each in _types(device_type)]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    return [LogicalDevice(f"/device:{each}:0", each) for each in _types(device_type)]


get_visible_devices = list_physical_devices


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Has no effect. CUDA_VISIBLE_DEVICES, or a ConfigProto's device_count, hides a GPU."""


def set_soft_device_placement(enabled: bool) -> None:
    """Placement is always soft."""
