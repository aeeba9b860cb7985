"""Default keywords for functions, within a `with` block."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
Defaults = dict[Any, dict[str, Any]]

_current: ContextVar[Defaults] = ContextVar("arg_scope")


def current_arg_scope() -> Defaults:
    return _current.get({})


def has_arg_scope(func: Any) -> bool:
    return hasattr(func, "_key_op")


def add_arg_scope(func: _Function) -> _Function:
    """Lets arg_scope give the function defaults."""

    @functools.wraps(func)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **{**current_arg_scope().get(func, {}), **kwargs})

    vars(scoped)["_key_op"] = func
    return cast("_Function", scoped)


@contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[Defaults]:
    """Adds defaults for a list of functions, or brings back all that an earlier block had."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("An arg_scope that is entered again takes no keywords")
        defaults = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, (list, tuple)):
        defaults = dict(current_arg_scope())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function!r} is not decorated with @add_arg_scope")
            defaults[function._key_op] = {**defaults.get(function._key_op, {}), **kwargs}
    else:
        raise TypeError("arg_scope takes a list of functions, or what an earlier one gave")
    token = _current.set(defaults)
    try:
        yield defaults
    finally:
        _current.reset(token)
