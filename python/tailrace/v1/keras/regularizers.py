"""Penalties on weights. Unlike contrib.layers's, the one for squares is not halved."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


def l1_l2(l1: float = 0.01, l2: float = 0.01) -> Callable[[Any], tf.Tensor]:
    return lambda x: l1 * tf.reduce_sum(tf.abs(x)) + l2 * tf.reduce_sum(tf.square(x))


def l1(l: float = 0.01) -> Callable[[Any], tf.Tensor]:  # noqa: E741
    return lambda x: l * tf.reduce_sum(tf.abs(x))


def l2(l: float = 0.01) -> Callable[[Any], tf.Tensor]:  # noqa: E741
    return lambda x: l * tf.reduce_sum(tf.square(x))
