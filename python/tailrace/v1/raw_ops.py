"""A function for every op in the engine's table, such as `Conv2D(input=x, filter=w, ...)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tailrace import _native
from tailrace.v1._core.apply import wrap
from tailrace.v1._core.namespace import absent


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("_") or _native.describe_op(name) is None:
        raise AttributeError(absent(f"{__name__}.{name}"))
    return wrap(name)


def __dir__() -> list[str]:
    return _native.op_names()
