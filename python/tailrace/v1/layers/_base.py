"""What all layers share: a variable scope, and variables that are made on the first call."""

from __future__ import annotations

import functools
import inspect
import re
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np

import tailrace.v1 as tf


class InputSpec(SimpleNamespace):
    """A layer's note of the inputs that it takes. Nothing is checked against it."""


def _snake_case(name: str) -> str:
    words = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return f"private{words}" if words.startswith("_") else words


def _numbered(name: str) -> str:
    """The name, made unique among those of the layers in this variable scope."""
    counts = vars(tf.get_default_graph()).setdefault("_layer_counts", Counter())
    key = tf.get_variable_scope().name, name
    counts[key] += 1
    return name if counts[key] == 1 else f"{name}_{counts[key] - 1}"


@functools.cache
def _takes_scope(call: Callable[..., Any]) -> bool:
    return "scope" in inspect.signature(call).parameters


def activation_of(activation: Any) -> Any:
    """Takes a function, its name, or None."""
    return tf.keras.activations.get(activation) if isinstance(activation, str) else activation


class Layer:
    """A subclass makes its variables with `add_weight` in `build`, and computes in `call`.

    The first call settles its variable scope, and later calls reuse what is in it.
    """

    trainable = True
    built = False
    activity_regularizer: Any = None
    input_spec: Any = None
    updates: list[Any]
    _base_name: str
    _name: str
    _dtype: str | None = None
    _reuse: Any = None
    _scope: tf.VariableScope | None = None
    _weights: list[tf.Variable]
    _losses: list[tf.Tensor]

    def __init__(
        self,
        trainable: bool = True,
        name: Any = None,
        dtype: Any = None,
        *,
        activity_regularizer: Any = None,
        _scope: Any = None,
        _reuse: Any = None,
    ) -> None:
        given = name.name if isinstance(name, tf.VariableScope) else name
        self._base_name = given or self._base_name
        self._name = given or _numbered(self._base_name)
        self.trainable = trainable
        self.activity_regularizer = activity_regularizer
        self._dtype = None if dtype is None else tf.as_dtype(dtype).name
        self._reuse = _reuse
        if _scope:
            with tf.variable_scope(_scope) as self._scope:
                pass

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # The cells of older scripts never call the constructor of their base.
        layer = super().__new__(cls)
        layer._name = layer._base_name = _snake_case(cls.__name__)
        layer._weights, layer._losses, layer.updates = [], [], []
        return layer

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        return self._dtype

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(f"The layer '{self.name}' has no scope until it is first used")
        return self._scope.name

    def _inner_layers(self) -> list[Layer]:
        items = [
            item
            for each in vars(self).values()
            for item in (each if isinstance(each, (list, tuple)) else [each])
        ]
        return [item for item in items if isinstance(item, Layer) and item is not self]

    def _all_weights(self) -> list[tf.Variable]:
        inner = [weight for layer in self._inner_layers() for weight in layer._all_weights()]
        return list({id(weight): weight for weight in self._weights + inner}.values())

    @property
    def trainable_weights(self) -> list[tf.Variable]:
        return [each for each in self._all_weights() if self.trainable and each.trainable]

    @property
    def non_trainable_weights(self) -> list[tf.Variable]:
        return [each for each in self._all_weights() if not (self.trainable and each.trainable)]

    @property
    def weights(self) -> list[tf.Variable]:
        return self.trainable_weights + self.non_trainable_weights

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights

    @property
    def losses(self) -> list[tf.Tensor]:
        return self._losses + [loss for layer in self._inner_layers() for loss in layer.losses]

    def count_params(self) -> int:
        return sum(weight.shape.num_elements() or 0 for weight in self.weights)

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        for loss in tf.nest.flatten(losses):
            self._losses.append(loss)
            tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, loss)

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """Adds to UPDATE_OPS, which the script runs with each step. A frozen layer adds none."""
        if self.trainable and not tf.executing_eagerly():
            for update in tf.nest.flatten(updates):
                self.updates.append(update)
                tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, update)

    def _enter_scope(self, wanted: Any = None) -> tf.variable_scope:
        if self._scope is None:
            if wanted is None and self._reuse:
                wanted = self._base_name
            # Eager variables are found by name alone, so there each layer needs its own.
            default = self._name if tf.executing_eagerly() else self._base_name
            with tf.variable_scope(wanted, default) as self._scope:
                pass
        reuse = self.built or self._reuse
        return tf.variable_scope(self._scope, reuse=reuse, auxiliary_name_scope=False)

    def add_weight(
        self,
        name: str,
        shape: Any = (),
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        **options: Any,
    ) -> Any:
        if isinstance(initializer, str):
            initializer = tf.keras.initializers.get(initializer)

        def penalty(weight: tf.Variable) -> None:
            if (loss := regularizer(weight)) is not None:
                self.add_loss(loss)

        with self._enter_scope():
            weight = tf.get_variable(
                name,
                shape,
                dtype or self.dtype or tf.float32,
                initializer,
                None if regularizer is None else penalty,
                self.trainable and trainable is not False,
                constraint=constraint,
                **options,
            )
        self._track(weight)
        return weight

    def add_variable(self, *args: Any, **options: Any) -> Any:
        return self.add_weight(*args, **options)

    def _track(self, weight: Any) -> None:
        if isinstance(weight, tf.Variable) and all(weight is not each for each in self._weights):
            self._weights.append(weight)

    def build(self, input_shape: Any) -> None:
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        with (
            tf._core.scopes.graph_of([inputs]).as_default()
            if not tf.executing_eagerly()
            else nullcontext(),
            self._enter_scope(kwargs.pop("scope", None)) as scope,
            tf.name_scope(scope.original_name_scope),
        ):
            inputs = tf.nest.map_structure(_as_input, inputs)
            if not self.built:
                first = next(filter(tf.is_tensor, tf.nest.flatten(inputs)), None)
                if self._dtype is None and first is not None:
                    self._dtype = first.dtype.base_dtype.name
                self.build(tf.nest.map_structure(lambda x: getattr(x, "shape", None), inputs))
                self.built = True
            if _takes_scope(type(self).call):
                kwargs["scope"] = scope
            outputs = self.call(inputs, *args, **kwargs)
            if self.activity_regularizer is not None:
                with tf.name_scope("ActivityRegularizer"):
                    for output in tf.nest.flatten(outputs):
                        batch = tf.cast(tf.shape(output)[0], output.dtype)
                        self.add_loss(self.activity_regularizer(output) / batch)
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)


def _as_input(value: Any) -> Any:
    return tf.convert_to_tensor(value) if isinstance(value, (np.ndarray, float, int)) else value


def known_size(shape: Any, axis: int, layer: Layer) -> int:
    """A dimension of a layer's input that decides the shapes of its variables."""
    size = tf.dimension_value(tf.TensorShape(shape)[axis])
    if size is None:
        raise ValueError(
            f"The layer '{layer.name}' must know dimension {axis} of its input's shape, {shape}"
        )
    return size


def as_function(layer_type: Callable[..., Layer]) -> Callable[..., Any]:
    """A function that makes a layer with variables, in the scope `name`, and applies it."""

    def function(
        inputs: Any, *args: Any, name: Any = None, reuse: Any = None, **options: Any
    ) -> Any:
        layer = layer_type(*args, name=name, _scope=name, _reuse=reuse, **options)
        return layer(inputs if tf.is_tensor(inputs) else tf.convert_to_tensor(inputs))

    return function
