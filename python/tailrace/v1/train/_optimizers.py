"""The engine's optimizers, and the base of those that are written in Python."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import eager
from tailrace.v1._core.gradients import native_parts
from tailrace.v1.train._slots import create_slot

_Pairs = list[tuple[Any, tf.Variable]]


class Optimizer:
    """A subclass defines apply_gradients, or else _apply_dense and whichever hooks it needs."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        self._use_locking = use_locking
        self._name = name
        self._slots: dict[str, dict[tf.Variable, tf.Variable]] = {}
        self._others: dict[tuple[str, Any], tf.Variable] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> tf.Operation:
        """An operation that takes one step each time that it is run."""
        pairs = self.compute_gradients(loss, var_list=var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> _Pairs:
        """Under eager execution, `loss` is a function."""
        if callable(loss):
            with tf.GradientTape() as tape:
                tape.watch(var_list or [])
                loss = loss()
            if tf.executing_eagerly():
                variables = tf.nest.flatten(var_list or tape.watched_variables())
                return list(zip(tape.gradient(loss, variables, grad_loss), variables, strict=True))
        if not loss.dtype.is_floating:
            raise ValueError(f"The loss must be a float, but is {loss!r}")
        if var_list is None:
            var_list = loss.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
        is_structure = tf.is_tensor(var_list) or tf.nest.is_nested(var_list)
        variables = tf.nest.flatten(var_list if is_structure else list(var_list))
        if not variables:
            raise ValueError("No variables to optimize.")
        return list(zip(tf.gradients(loss, variables, grad_loss), variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Any]],
        global_step: Any = None,
        name: str | None = None,
    ) -> tf.Operation:
        given = list(grads_and_vars)
        pairs = [
            (tf.convert_to_tensor_or_indexed_slices(gradient), _as_variable(variable))
            for gradient, variable in given
            if gradient is not None
        ]
        if not pairs:
            raise ValueError(
                "No gradients provided for any variable: the loss does not depend on any of "
                f"{[variable.name for _, variable in given]} through ops that have gradients"
            )
        step = None if global_step is None else _as_variable(global_step)
        constraints = [(v, v.constraint) for _, v in pairs if v.constraint is not None]
        with _graph_of(pairs):
            update = self._update(pairs, step, name or self._name)
            if constraints:
                with tf.control_dependencies([update]):
                    update = tf.group([v.assign(limit(v.read_value())) for v, limit in constraints])
        if update is not None:
            update.graph.get_collection_ref(tf.GraphKeys.TRAIN_OP).append(update)
        return update

    def _update(self, pairs: _Pairs, step: tf.Variable | None, name: str) -> Any:
        with tf.init_scope():
            self._create_slots([variable for _, variable in pairs])
        with tf.name_scope(name) as scope:
            self._prepare()
            updates = []
            for gradient, variable in pairs:
                with tf.name_scope(f"update_{variable.op.name}"):
                    updates.append(self._update_one(gradient, variable))
            if step is None:
                return self._finish(updates, scope)
            with tf.control_dependencies([self._finish(updates, "update")]):
                return tf.group(step.assign_add(1), name=scope)

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        """Makes the variables that the updates need."""

    def _prepare(self) -> None:
        """Builds what all the updates share."""

    def _update_one(self, gradient: Any, variable: tf.Variable) -> Any:
        # A subclass may have only the hooks for one kind of variable.
        has_own = variable._is_resource and hasattr(self, "_resource_apply_dense")
        if not isinstance(gradient, tf.IndexedSlices):
            return getattr(self, "_resource_apply_dense" if has_own else "_apply_dense")(
                gradient, variable
            )
        if has_own and hasattr(self, "_resource_apply_sparse"):
            summed = _without_repeats(gradient)
            return self._resource_apply_sparse(summed.values, variable, summed.indices)
        return self._apply_sparse_duplicate_indices(gradient, variable)

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _apply_dense")

    def _apply_sparse_duplicate_indices(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        return self._apply_sparse(_without_repeats(grad), var)

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        return self._update_one(tf.convert_to_tensor(grad), var)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        return tf.group(update_ops, name=name_scope)

    def _get_or_make_slot(
        self, var: tf.Variable, val: Any, slot_name: str, op_name: str
    ) -> tf.Variable:
        slots = self._slots.setdefault(slot_name, {})
        if var not in slots:
            slots[var] = create_slot(var, val, op_name)
        return slots[var]

    def _get_or_make_slot_with_initializer(
        self,
        var: tf.Variable,
        initializer: Any,
        shape: Any,
        dtype: Any,
        slot_name: str,
        op_name: str,
    ) -> tf.Variable:
        return self._get_or_make_slot(var, lambda: initializer(shape, dtype), slot_name, op_name)

    def _zeros_slot(self, var: tf.Variable, slot_name: str, op_name: str) -> tf.Variable:
        return self._get_or_make_slot(
            var, lambda: tf.zeros(var.shape, var.dtype), slot_name, op_name
        )

    def _create_non_slot_variable(
        self, initial_value: Any, name: str, colocate_with: Any
    ) -> tf.Variable:
        key = name, colocate_with.graph
        if key not in self._others:
            self._others[key] = tf.Variable(initial_value, trainable=False, name=name)
        return self._others[key]

    def _get_non_slot_variable(
        self, name: str, graph: tf.Graph | None = None
    ) -> tf.Variable | None:
        return self._others.get((name, graph or eager.home().graph))

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        return self._slots.get(name, {}).get(var)

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[tf.Variable]:
        slots = [each for by_variable in self._slots.values() for each in by_variable.values()]
        return sorted([*slots, *self._others.values()], key=lambda each: each.name)


def _without_repeats(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    rows, places = tf.unique(gradient.indices)
    sums = tf.unsorted_segment_sum(gradient.values, places, tf.size(rows))
    return tf.IndexedSlices(sums, rows, gradient.dense_shape)


def _as_variable(item: Any) -> tf.Variable:
    variable = item if isinstance(item, tf.Variable) else item.graph.find_variable(item.name)
    if variable is None:
        raise TypeError(f"An optimizer can only update variables, and {item!r} is not one")
    return variable


def _graph_of(pairs: _Pairs) -> Any:
    variable = pairs[0][1]
    return tf._core.scopes.eager_mode() if variable._is_eager else variable.graph.as_default()


class _BuiltIn(Optimizer):
    """`settings` names the attributes that its Apply op takes, in that op's order."""

    def __init__(
        self,
        kind: str,
        name: str,
        settings: dict[str, Any],
        variant: bool = False,
        first: float = 0,
    ) -> None:
        super().__init__(False, name)
        vars(self).update(settings)
        self._settings = list(settings)
        self._recipe = kind, name, bool(variant), first
        self._natives: dict[tf.Graph, Any] = {}
        self._eager_steps: dict[Any, tuple[tf.Operation, list[tf.Tensor]]] = {}

    def _update(self, pairs: _Pairs, step: tf.Variable | None, name: str) -> Any:
        for hook in ("_create_slots", "_apply_dense", "_apply_sparse", "_finish"):
            if getattr(type(self), hook) is not getattr(Optimizer, hook):
                raise NotImplementedError(
                    f"{type(self).__name__} overrides {hook}, which the built-in optimizers do not "
                    "call. Derive it from tf.train.Optimizer, or override apply_gradients"
                )
        scalars = [self._call_if_callable(getattr(self, each)) for each in self._settings]
        if not tf.executing_eagerly():
            # Scripts fetch these to log the rate.
            rate = tf.convert_to_tensor(scalars[0], name=f"{name}_learning_rate")
            self._lr_t = self._learning_rate_tensor = rate
            return self._build(pairs, scalars, step, name)
        # Eager variables live in a graph, to which the update is added once, with placeholders.
        values = [tf.convert_to_tensor(each) for each in [*(g for g, _ in pairs), *scalars]]
        variables = tuple(variable for _, variable in pairs)
        key = variables, step, tuple(value.dtype for value in values)
        if key not in self._eager_steps:
            self._eager_steps[key] = self._build_eager_step(variables, values, step, name)
        update, inputs = self._eager_steps[key]
        eager.home().run(update, dict(zip(inputs, values, strict=True)))
        return None

    def _build_eager_step(
        self, variables: tuple[tf.Variable, ...], values: list[tf.Tensor], step: Any, name: str
    ) -> tuple[tf.Operation, list[tf.Tensor]]:
        before, count = set(self.variables()), len(variables)
        with eager.home().graph.as_default():
            inputs = [
                tf.placeholder_with_default(v, []) if i >= count else tf.placeholder(v.dtype)
                for i, v in enumerate(values)
            ]
            update = self._build(
                list(zip(inputs, variables, strict=False)), inputs[count:], step, name
            )
        eager.home().run([each.initializer for each in self.variables() if each not in before])
        return update, inputs

    def _build(
        self, pairs: _Pairs, scalars: list[Any], step: tf.Variable | None, name: str
    ) -> tf.Operation:
        graph = pairs[0][1].graph
        graph._check_not_finalized()
        if graph not in self._natives:
            self._natives[graph] = _native.Optimizer(*self._recipe)
        native = self._natives[graph]
        update = native.apply(
            graph._native,
            [
                tf.convert_to_tensor(each)._native if tf.is_tensor(each) else float(each)
                for each in scalars
            ],
            [(native_parts(gradient), variable._native) for gradient, variable in pairs],
            None if step is None else step._native,
            name,
        )
        for made in native.variables():
            if graph._tensor(made.handle).op not in graph._variables:
                variable = tf.Variable._of(graph, made)
                graph.add_to_collection(tf.GraphKeys.GLOBAL_VARIABLES, variable)
                self._others[variable.op.name, graph] = variable
        for slot_name in native.slot_names():
            for _, variable in pairs:
                slot = tf.Variable._of(graph, native.slot(variable._native, slot_name))
                self._slots.setdefault(slot_name, {})[variable] = slot
                self._others.pop((slot.op.name, graph), None)
        return graph._operation(update)


class GradientDescentOptimizer(_BuiltIn):
    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__("GradientDescent", name, {"_learning_rate": learning_rate})


class MomentumOptimizer(_BuiltIn):
    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(
            "Momentum", name, {"_learning_rate": learning_rate, "_momentum": momentum}, use_nesterov
        )


class AdagradOptimizer(_BuiltIn):
    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(
                f"initial_accumulator_value must be positive: {initial_accumulator_value}"
            )
        super().__init__(
            "Adagrad", name, {"_learning_rate": learning_rate}, first=initial_accumulator_value
        )


class AdadeltaOptimizer(_BuiltIn):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__("Adadelta", name, {"_lr": learning_rate, "_rho": rho, "_epsilon": epsilon})


class RMSPropOptimizer(_BuiltIn):
    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        settings = {
            "_learning_rate": learning_rate,
            "_decay": decay,
            "_momentum": momentum,
            "_epsilon": epsilon,
        }
        super().__init__("RMSProp", name, settings, centered)


class AdamOptimizer(_BuiltIn):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        settings = {"_lr": learning_rate, "_beta1": beta1, "_beta2": beta2, "_epsilon": epsilon}
        super().__init__("Adam", name, settings)

    def _get_beta_accumulators(self) -> tuple[tf.Variable, ...]:
        return tuple(self._others.values())[-2:]


class FtrlOptimizer(_BuiltIn):
    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: Any = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
    ) -> None:
        settings = {
            "_learning_rate": learning_rate,
            "_l1_regularization_strength": l1_regularization_strength,
            "_l2_regularization_strength": l2_regularization_strength,
            "_learning_rate_power": learning_rate_power,
        }
        super().__init__("Ftrl", name, settings, first=initial_accumulator_value)
