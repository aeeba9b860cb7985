"""The devices that there are: one CPU."""

from __future__ import annotations

from typing import Any, NamedTuple

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    return [LogicalDevice("/device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


get_visible_devices = list_physical_devices


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """The CPU is always visible."""


def set_soft_device_placement(enabled: bool) -> None:
    """Every op runs on the CPU, whatever device it asks for."""
