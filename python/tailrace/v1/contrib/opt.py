"""Variants of Adam, and weight decay that is apart from the gradient."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.train._optimizers import AdamOptimizer, MomentumOptimizer, Optimizer
from tailrace.v1.train._proximal import apply_op, summed_rows

__getattr__ = lazy_attributes(__name__)


class _AdamVariant(Optimizer):
    _is_nesterov = False

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._betas, self._epsilon = learning_rate, (beta1, beta2), epsilon

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        self._powers = [
            self._create_non_slot_variable(beta, f"beta{i}_power", var_list[0])
            for i, beta in enumerate(self._betas, 1)
        ]
        for var in var_list:
            for slot in "mv":
                self._zeros_slot(var, slot, self._name)

    def _state(self, var: tf.Variable) -> list[Any]:
        """The inputs of ApplyAdam that stand between the variable and its gradient."""
        scalars = *self._powers, self._call_if_callable(self._lr), *self._betas, self._epsilon
        slots = [self.get_slot(var, slot) for slot in "mv"]
        return [*slots, *[tf.cast(each, var.dtype.base_dtype) for each in scalars]]

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return apply_op("ApplyAdam", var, *self._state(var), grad, use_nesterov=self._is_nesterov)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        with tf.control_dependencies(update_ops):
            pairs = zip(self._powers, self._betas, strict=True)
            return tf.group([power.assign(power * beta) for power, beta in pairs], name=name_scope)


class NadamOptimizer(_AdamVariant):
    """Adam with Nesterov's momentum. A sparse gradient is made dense."""

    _is_nesterov = True


class LazyAdamOptimizer(_AdamVariant):
    """Adam that leaves alone the rows that a sparse gradient lacks."""

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        m, v, power1, power2, rate, beta1, beta2, epsilon = self._state(var)
        values, rows = summed_rows(grad)
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * values
        square = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(values)
        step = rate * tf.sqrt(1 - power2) / (1 - power1) * mean / (tf.sqrt(square) + epsilon)
        return tf.group(
            tf.scatter_update(m, rows, mean),
            tf.scatter_update(v, rows, square),
            tf.scatter_sub(var, rows, step),
        )


class DecoupledWeightDecayExtension(Optimizer):
    """Goes before an optimizer among a class's bases. The decay is not scaled by the rate."""

    def __init__(self, weight_decay: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._weight_decay = weight_decay
        self._decayed: Any = None

    def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> tf.Operation:
        self._decayed = decay_var_list
        return super().minimize(*args, **kwargs)

    def apply_gradients(
        self,
        grads_and_vars: Any,
        global_step: Any = None,
        name: str | None = None,
        decay_var_list: Any = None,
    ) -> tf.Operation:
        self._decayed = decay_var_list or self._decayed
        return super().apply_gradients(grads_and_vars, global_step, name)

    def _update(self, pairs: Any, step: tf.Variable | None, name: str) -> Any:
        chosen, self._decayed = set(self._decayed or (var for _, var in pairs)), None
        # The gradients read the variables, and so come first.
        with tf.control_dependencies([getattr(grad, "values", grad) for grad, _ in pairs]):
            decays = [self._decay(grad, var) for grad, var in pairs if var in chosen]
        with tf.control_dependencies(decays):
            return super()._update(pairs, step, name)

    def _decay(self, grad: Any, var: tf.Variable) -> Any:
        decay = tf.cast(self._call_if_callable(self._weight_decay), var.dtype.base_dtype)
        if not isinstance(grad, tf.IndexedSlices):
            return var.assign_sub(decay * var)
        rows = tf.unique(grad.indices).y
        return tf.scatter_sub(var, rows, decay * tf.gather(var, rows))


class AdamWOptimizer(DecoupledWeightDecayExtension, AdamOptimizer):
    def __init__(self, weight_decay: Any, *args: Any, name: str = "AdamW", **kwargs: Any) -> None:
        super().__init__(weight_decay, *args, name=name, **kwargs)


class MomentumWOptimizer(DecoupledWeightDecayExtension, MomentumOptimizer):
    def __init__(
        self, weight_decay: Any, *args: Any, name: str = "MomentumW", **kwargs: Any
    ) -> None:
        super().__init__(weight_decay, *args, name=name, **kwargs)


def extend_with_decoupled_weight_decay(base_optimizer: type[Optimizer]) -> type[Optimizer]:
    return type(f"{base_optimizer.__name__}W", (DecoupledWeightDecayExtension, base_optimizer), {})
