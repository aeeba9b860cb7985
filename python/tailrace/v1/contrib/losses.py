"""The losses of tf.losses, with the predictions first."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__, {"losses": "add_loss get_losses get_regularization_losses get_total_loss"}
)


def predictions_first(function: Callable[..., Any]) -> Callable[..., Any]:
    def swapped(*args: Any, **options: Any) -> Any:
        if len(args) == 1:
            return function(options.pop("labels"), args[0], **options)
        return function(*reversed(args[:2]), *args[2:], **options)

    return swapped


absolute_difference = predictions_first(tf.losses.absolute_difference)
log_loss = predictions_first(tf.losses.log_loss)
mean_squared_error = predictions_first(tf.losses.mean_squared_error)
sigmoid_cross_entropy = predictions_first(tf.losses.sigmoid_cross_entropy)
softmax_cross_entropy = predictions_first(tf.losses.softmax_cross_entropy)
sparse_softmax_cross_entropy = predictions_first(tf.losses.sparse_softmax_cross_entropy)
