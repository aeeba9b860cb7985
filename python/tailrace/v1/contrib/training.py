"""Hyperparameters."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)

_SETTING = re.compile(
    r"\s*(?P<name>[a-zA-Z][\w.]*)(?:\[(?P<index>\d+)\])?\s*=\s*"
    r"(?:\[(?P<items>[^\]]*)\]|(?P<value>[^,\[]*))\s*(?:,|$)"
)
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def _parsed(name: str, kind: type, text: str) -> Any:
    try:
        return (
            _BOOLEANS[text.lower()] if kind is bool else text if kind is type(None) else kind(text)
        )
    except (KeyError, ValueError):
        raise ValueError(
            f"The hyperparameter '{name}' is a {kind.__name__}, not {text!r}"
        ) from None


def _checked(name: str, kind: type, value: Any) -> Any:
    if kind is type(None) or type(value) is kind:
        return value
    is_number = not isinstance(value, (bool, str, bytes)) and hasattr(value, "__float__")
    if is_number and (issubclass(kind, float) or (kind is int and hasattr(value, "__index__"))):
        return kind(value)
    raise ValueError(f"The hyperparameter '{name}' is a {kind.__name__}, not {value!r}")


class HParams:
    """Named values as attributes. Each keeps the type that it first had."""

    def __init__(self, **values: Any) -> None:
        self._kinds: dict[str, tuple[type, bool]] = {}  # With whether it is a list of that.
        for name, value in values.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"Multi-valued hyperparameters cannot be empty: {name}")
        self._kinds[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        kind, is_list = self._kind_of(name)
        if is_list != isinstance(value, (list, tuple)):
            raise ValueError(f"The hyperparameter '{name}' is {'' if is_list else 'not '}a list")
        items = [_checked(name, kind, item) for item in (value if is_list else [value])]
        setattr(self, name, items if is_list else items[0])

    def del_hparam(self, name: str) -> None:
        if self._kinds.pop(name, None):
            delattr(self, name)

    def _kind_of(self, name: str) -> tuple[type, bool]:
        if name not in self._kinds:
            raise ValueError(f"Unknown hyperparameter: {name}")
        return self._kinds[name]

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    set_from_map = override_from_dict

    def parse(self, values: str) -> HParams:
        """Takes settings such as "rate=0.1,sizes=[8,4],sizes[0]=16"."""
        changes: dict[str, Any] = {}
        while values.strip():
            if not (setting := _SETTING.match(values)):
                raise ValueError(f"Malformed hyperparameter value: {values}")
            name, values = setting["name"], values[setting.end() :]
            kind, is_list = self._kind_of(name)
            if setting["items"] is not None:
                texts = re.findall(r"[^,\s]+", setting["items"])
                changes[name] = [_parsed(name, kind, text) for text in texts]
            elif setting["index"] is None:
                changes[name] = _parsed(name, kind, setting["value"].strip())
            elif is_list and int(setting["index"]) < len(changes.get(name, self.get(name))):
                items = changes.setdefault(name, list(self.get(name)))
                items[int(setting["index"])] = _parsed(name, kind, setting["value"].strip())
            else:
                raise ValueError(f"The hyperparameter '{name}' has no item {setting['index']}")
        return self.override_from_dict(changes)

    def parse_json(self, values_json: str) -> HParams:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        values = {name: value for name, value in self.values().items() if not callable(value)}
        return json.dumps(values, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._kinds}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self else default

    def __contains__(self, key: str) -> bool:
        return key in self._kinds

    def __str__(self) -> str:
        return str(sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"HParams({self})"
