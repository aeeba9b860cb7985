"""The names of devices."""

from __future__ import annotations

from typing import Any

__all__ = ["DeviceSpec"]


class DeviceSpec:
    """The parts of a name such as "/job:ps/replica:0/task:1/device:CPU:0". Any may be None."""

    def __init__(
        self,
        job: str | None = None,
        replica: int | None = None,
        task: int | None = None,
        device_type: str | None = None,
        device_index: int | None = None,
    ) -> None:
        self.job = job
        self.replica = replica
        self.task = task
        self.device_type = device_type and device_type.upper()
        self.device_index = device_index

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        parts: dict[str, Any] = {}
        for part in filter(None, spec.split("/")):
            key, _, value = part.removeprefix("device:").partition(":")
            if key == "job":
                parts[key] = value
            elif key in ("replica", "task"):
                parts[key] = int(value)
            elif part.startswith("device:") or key.upper() in ("CPU", "GPU", "TPU"):
                parts.update(device_type=key, device_index=int(value) if value.isdigit() else None)
            else:
                raise ValueError(f"Unknown attribute '{key}' in the device name '{spec}'")
        return cls(**parts)

    def replace(self, **parts: Any) -> DeviceSpec:
        return DeviceSpec(**(vars(self) | parts))

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        return self.replace(**{key: part for key, part in vars(dev).items() if part is not None})

    def to_string(self) -> str:
        named = ((key, getattr(self, key)) for key in ("job", "replica", "task"))
        text = "".join(f"/{key}:{part}" for key, part in named if part is not None)
        index = "*" if self.device_index is None else self.device_index
        return f"{text}/device:{self.device_type}:{index}" if self.device_type else text

    __str__ = to_string

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeviceSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.to_string())


def merged(outer: str, inner: str | DeviceSpec) -> str:
    return str(DeviceSpec.from_string(outer).make_merged_spec(DeviceSpec.from_string(str(inner))))
