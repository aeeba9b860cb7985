"""Moving averages of variables and of tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1.train._slots import create_slot, create_zeros_slot


def assign_moving_average(
    variable: tf.Variable, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> tf.Tensor:
    """Moves the variable toward the value. `zero_debias` makes up for a start at zero."""
    with tf.name_scope(name, "AssignMovingAvg", [variable, value, decay]) as scope:
        rate = tf.cast(1.0 - decay, variable.dtype)
        if not zero_debias:
            return tf.assign_sub(variable, (variable - value) * rate, name=scope)
        biased = create_zeros_slot(variable, "biased")
        count = create_slot(variable, lambda: tf.zeros([], variable.dtype), "local_step")
        moved = tf.assign_sub(biased, (biased - value) * rate)
        return tf.assign(variable, moved / (1 - (1 - rate) ** count.assign_add(1)), name=scope)


class ExponentialMovingAverage:
    """With `num_updates`, the decay is at most (1 + num_updates) / (10 + num_updates)."""

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay = decay
        self._num_updates = num_updates
        self._zero_debias = zero_debias
        self._averages: dict[Any, tf.Variable] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> tf.Operation:
        """The average of a variable starts at its first value, and that of a tensor at zero."""
        sources = tf.trainable_variables() if var_list is None else list(var_list)
        for source in sources:
            if not source.dtype.is_floating:
                raise TypeError(f"Only floats can be averaged, and {source!r} is not one")
            if source in self._averages:
                continue
            if isinstance(source, tf.Variable):
                self._averages[source] = create_slot(source, source.initialized_value, self.name)
                source.graph.add_to_collection(tf.GraphKeys.MOVING_AVERAGE_VARIABLES, source)
            else:
                self._averages[source] = create_zeros_slot(source, self.name)
        with tf.name_scope(self.name) as scope:
            decay = self._decay
            if self._num_updates is not None:
                count = tf.cast(self._num_updates, tf.float32)
                decay = tf.minimum(tf.cast(decay, tf.float32), (1 + count) / (10 + count))
            updates = [
                assign_moving_average(
                    self._averages[each],
                    each,
                    decay,
                    self._zero_debias and not isinstance(each, tf.Variable),
                )
                for each in sources
            ]
            return tf.group(updates, name=scope)

    def average(self, var: Any) -> tf.Variable | None:
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        known = self._averages.get(var)
        return f"{var.op.name}/{self.name}" if known is None else known.op.name

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, tf.Variable]:
        """For a Saver that loads the averages in place of the variables."""
        if moving_avg_variables is None:
            moving_avg_variables = tf.trainable_variables() + tf.moving_average_variables()
        averaged = {self.average_name(each): each for each in moving_avg_variables}
        others = set(tf.global_variables()).difference(moving_avg_variables)
        return {each.op.name: each for each in others} | averaged
