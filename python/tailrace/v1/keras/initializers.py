"""Those of tf.initializers that Keras has with the same defaults, also by name."""

from __future__ import annotations

import sys
from typing import Any

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "initializers": (
            "Constant=constant Identity=identity Initializer Ones=ones Orthogonal=orthogonal "
            "VarianceScaling=variance_scaling Zeros=zeros constant glorot_normal glorot_uniform "
            "he_normal he_uniform identity lecun_normal lecun_uniform ones orthogonal zeros"
        )
    },
)


def get(identifier: Any) -> Any:
    is_name = isinstance(identifier, str)
    return getattr(sys.modules[__name__], identifier)() if is_name else identifier
