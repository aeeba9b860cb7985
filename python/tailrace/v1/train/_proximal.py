"""Optimizers that apply L1 and L2 penalties themselves, and so bring weights to exactly zero."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.train._optimizers import Optimizer


def summed_rows(gradient: tf.IndexedSlices) -> tuple[tf.Tensor, tf.Tensor]:
    """Its values and indices, with each index once."""
    rows, places = tf.unique(gradient.indices)
    return tf.unsorted_segment_sum(gradient.values, places, tf.size(rows)), rows


def apply_op(op_type: str, variable: tf.Variable, *inputs: Any, **attrs: Any) -> Any:
    return op("Resource" * variable._is_resource + op_type, variable, *inputs, **attrs)


class _Penalised(Optimizer):
    def __init__(self, name: str, rate: Any, l1: Any, l2: Any, **first_values: float) -> None:
        super().__init__(False, name)
        if min(first_values.values(), default=0) < 0:
            raise ValueError(f"An accumulator cannot start below zero: {first_values}")
        self._learning_rate, self._penalties, self._first_values = rate, (l1, l2), first_values

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        for var in var_list:
            for slot, first in self._first_values.items():
                self._get_or_make_slot_with_initializer(
                    var, tf.constant_initializer(first), var.shape, var.dtype, slot, self._name
                )

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return self._apply("Apply", var, [grad])

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        return self._apply("SparseApply", var, list(summed_rows(grad)))

    def _apply(self, prefix: str, var: tf.Variable, gradient: list[tf.Tensor]) -> Any:
        slots = [self.get_slot(var, slot) for slot in self._first_values]
        given = self._call_if_callable(self._learning_rate), *self._penalties
        scalars = [tf.cast(each, var.dtype.base_dtype) for each in given]
        kind, inputs = self._op_and_inputs(scalars, gradient)
        return apply_op(prefix + kind, var, *slots, *inputs)

    def _op_and_inputs(self, scalars: list[Any], gradient: list[Any]) -> tuple[str, list[Any]]:
        kind = "ProximalAdagrad" if self._first_values else "ProximalGradientDescent"
        return kind, scalars + gradient


class ProximalGradientDescentOptimizer(_Penalised):
    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(
            name, learning_rate, l1_regularization_strength, l2_regularization_strength
        )


class ProximalAdagradOptimizer(_Penalised):
    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        penalties = l1_regularization_strength, l2_regularization_strength
        super().__init__(name, learning_rate, *penalties, accumulator=initial_accumulator_value)


class AdagradDAOptimizer(_Penalised):
    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        super().__init__(
            name,
            learning_rate,
            l1_regularization_strength,
            l2_regularization_strength,
            gradient_accumulator=0.0,
            gradient_squared_accumulator=initial_gradient_squared_accumulator_value,
        )
        self._global_step = global_step

    def _op_and_inputs(self, scalars: list[Any], gradient: list[Any]) -> tuple[str, list[Any]]:
        return "AdagradDA", [*gradient, *scalars, tf.to_int64(self._global_step) + 1]
