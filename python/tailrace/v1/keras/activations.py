"""Activations, also by name."""

from __future__ import annotations

import sys
from typing import Any

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "": "exponential=exp sigmoid tanh",
        "nn": "elu gelu relu selu softmax softplus softsign swish",
    },
)


def linear(x: Any) -> Any:
    return x


def get(identifier: Any) -> Any:
    if isinstance(identifier, str):
        return getattr(sys.modules[__name__], identifier)
    return identifier or linear
