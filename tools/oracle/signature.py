"""An op's OpDef and CPU kernels, in plain Python."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tools.oracle import dtypes

# By the attr's type: int, float, bool, bytes, a dtype's name, a Shape, an Array, or a list of one.
AttrValue = Any
# None for an unknown rank, and -1 for an unknown dimension.
Shape = tuple[int, ...] | None

ATTR_FIELDS = {
    "string": "s", "int": "i", "float": "f", "bool": "b",
    "type": "type", "shape": "shape", "tensor": "tensor", "func": "func",
}  # fmt: skip


@dataclass(frozen=True)
class Arg:
    name: str
    dtype: str
    type_attr: str
    number_attr: str
    type_list_attr: str
    is_ref: bool

    @property
    def is_list(self) -> bool:
        return bool(self.number_attr or self.type_list_attr)

    def dtypes(self, attrs: Mapping[str, AttrValue]) -> list[str]:
        """One for each tensor that stands for this argument."""
        if self.type_list_attr:
            return list(attrs[self.type_list_attr])
        count: int = attrs[self.number_attr] if self.number_attr else 1
        return [self.dtype or attrs[self.type_attr]] * count


@dataclass(frozen=True)
class AttrSpec:
    name: str
    kind: str
    is_list: bool
    has_default: bool
    default: AttrValue
    allowed: tuple[AttrValue, ...]
    minimum: int | None


class Signature:
    def __init__(self, op_def: Any, kernel_defs: Iterable[Any] = ()) -> None:
        self.name: str = op_def.name
        self.inputs = [_arg(arg) for arg in op_def.input_arg]
        self.outputs = [_arg(arg) for arg in op_def.output_arg]
        self.attrs = {attr.name: _attr_spec(attr) for attr in op_def.attr}
        self.is_stateful: bool = op_def.is_stateful
        self.removed_in: int = op_def.deprecation.version
        self._kernels = [
            {c.name: _items(c.allowed_values, "type") for c in kernel.constraint}
            for kernel in kernel_defs
            if kernel.device_type == "CPU" and not kernel.label
        ]

    def runnable_dtypes(self, attr: str, chosen: Mapping[str, AttrValue]) -> list[str]:
        """The values of a type attr that some kernel takes together with those already chosen."""
        allowed = self.attrs[attr].allowed
        found: set[str] = set()
        for kernel in self._kernels:
            if all(chosen[name] in kernel[name] for name in kernel if name in chosen):
                found.update(kernel.get(attr) or allowed or dtypes.COMMON)
        found.intersection_update(allowed or dtypes.CODES)
        return sorted((found or set(allowed or dtypes.COMMON)).difference(dtypes.HANDLES))

    def differences(self, other: "Signature") -> list[str]:
        ours, theirs = self._facts(), other._facts()
        return [
            f"{key} is {ours.get(key)}, not {theirs.get(key)}"
            for key in ours | theirs
            if ours.get(key) != theirs.get(key)
        ]

    def _facts(self) -> dict[str, object]:
        facts: dict[str, object] = {"stateful": self.is_stateful, "attr order": list(self.attrs)}
        facts |= {f"input {i}": arg for i, arg in enumerate(self.inputs)}
        facts |= {f"output {i}": arg for i, arg in enumerate(self.outputs)}
        for name, attr in self.attrs.items():
            facts[f"{name}'s type"] = f"list({attr.kind})" if attr.is_list else attr.kind
            facts[f"{name}'s default"] = repr(attr.default) if attr.has_default else None
            facts[f"{name}'s allowed set"] = sorted(set(attr.allowed))
            facts[f"{name}'s minimum"] = attr.minimum
        return facts


def _arg(arg: Any) -> Arg:
    dtype = dtypes.NAMES.get(arg.type, "")
    return Arg(arg.name, dtype, arg.type_attr, arg.number_attr, arg.type_list_attr, arg.is_ref)


def _item(item: Any, kind: str) -> AttrValue:
    if kind == "type":
        return dtypes.NAMES.get(item, "invalid")
    if kind == "shape":
        return None if item.unknown_rank else tuple(dim.size for dim in item.dim)
    if kind == "tensor" and dtypes.NAMES.get(item.dtype) == "uint8":
        # A message may spell the same elements in either field.
        item.int_val.extend(item.tensor_content)
        item.ClearField("tensor_content")
    return item


def _items(value: Any, kind: str) -> list[AttrValue]:
    return [_item(item, kind) for item in getattr(value.list, ATTR_FIELDS[kind])]


def _attr_spec(attr: Any) -> AttrSpec:
    kind = attr.type.removeprefix("list(").removesuffix(")")
    is_list = kind != attr.type
    value = attr.default_value
    return AttrSpec(
        attr.name,
        kind,
        is_list,
        has_default=attr.HasField("default_value"),
        default=_items(value, kind) if is_list else _item(getattr(value, ATTR_FIELDS[kind]), kind),
        allowed=tuple(_items(attr.allowed_values, kind)),
        minimum=attr.minimum if attr.has_minimum else None,
    )
