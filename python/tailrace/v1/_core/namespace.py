"""What the public modules of tailrace.v1 do when they are asked for a name that they lack."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from typing import Any


def absent(name: str) -> str:
    return (
        f"Tailrace has no {name.replace('tailrace.v1', 'tf', 1)}. "
        'See "What is covered" in docs/python.md of its manual.'
    )


def lazy_attributes(module: str, homes: Mapping[str, str] | None = None) -> Callable[[str], Any]:
    """A `__getattr__` for a public module.

    It imports a submodule on first use, and likewise the names in `homes`, which maps a module of
    tailrace.v1 to the names taken from it, such as {"io": "read_file parse_tensor=decode_tensor"}.
    Any other name raises an AttributeError that points to the manual.
    """
    origins = {
        name.partition("=")[0]: (home, name.rpartition("=")[2])
        for home, names in (homes or {}).items()
        for name in names.split()
    }

    def find(name: str) -> Any:
        namespace = sys.modules[module]
        if name in origins:
            home, original = origins[name]
            value = getattr(importlib.import_module(f"tailrace.v1.{home}".rstrip(".")), original)
        elif (
            name.isidentifier()
            and not name.startswith("__")
            and "__path__" in vars(namespace)
            and importlib.util.find_spec(f"{module}.{name}")
        ):
            value = importlib.import_module(f"{module}.{name}")
        else:
            raise AttributeError(absent(f"{module}.{name}"))
        setattr(namespace, name, value)
        return value

    return find


def either(value: Any, older: Any, name: str) -> Any:
    """For an argument that also goes by an older name."""
    if older is None:
        return value
    if value is not None:
        raise ValueError(f"Cannot give `{name}` under both of its names")
    return older


def as_list(value: Any) -> list[Any]:
    """For an argument that may be one item or several."""
    return list(value) if isinstance(value, (list, tuple)) else [value]
