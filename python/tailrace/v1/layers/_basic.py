"""Dense, Dropout and Flatten."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1.layers._base import Layer, activation_of, as_function, known_size
from tailrace.v1.nn import _activations
from tailrace.v1.nn._windows import Layout


class KernelLayer(Layer):
    """A linear map, then a bias, then an activation."""

    def __init__(
        self,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = tf.zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(trainable, name, activity_regularizer=activity_regularizer, **options)
        self.activation = activation_of(activation)
        self.use_bias = use_bias
        self._kernel_options = {
            "initializer": kernel_initializer,
            "regularizer": kernel_regularizer,
            "constraint": kernel_constraint,
        }
        self._bias_options = {
            "initializer": bias_initializer,
            "regularizer": bias_regularizer,
            "constraint": bias_constraint,
        }

    def _add_kernel(self, shape: list[int]) -> None:
        self.kernel = self.add_weight("kernel", shape, **self._kernel_options)

    def _add_bias(self, size: int) -> None:
        self.bias = self.add_weight("bias", [size], **self._bias_options) if self.use_bias else None

    def _finish(self, outputs: tf.Tensor, data_format: str | None = None) -> tf.Tensor:
        if self.bias is not None:
            outputs = _activations.bias_add(outputs, self.bias, data_format)
        return outputs if self.activation is None else self.activation(outputs)


class Dense(KernelLayer):
    def __init__(self, units: Any, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.units = int(units)

    def build(self, input_shape: Any) -> None:
        if tf.TensorShape(input_shape).rank in (0, 1):
            raise ValueError(f"The layer '{self.name}' needs a batch, not the shape {input_shape}")
        self._add_kernel([known_size(input_shape, -1, self), self.units])
        self._add_bias(self.units)
        self.built = True

    def call(self, inputs: Any) -> tf.Tensor:
        if inputs.shape.rank == 2:
            return self._finish(tf.matmul(inputs, self.kernel))
        outputs = tf.tensordot(inputs, self.kernel, [[len(inputs.shape) - 1], [0]])
        outputs.set_shape(self.compute_output_shape(inputs.shape))
        return self._finish(outputs)

    def compute_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape(input_shape)[:-1].concatenate([self.units])


class Dropout(Layer):
    def __init__(
        self,
        rate: Any = 0.5,
        noise_shape: Any = None,
        seed: int | None = None,
        name: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name, **options)
        self.rate = rate
        self.noise_shape = noise_shape
        self.seed = seed

    def call(self, inputs: Any, training: Any = False) -> tf.Tensor:
        if not tf.is_tensor(self.rate) and self.rate == 0:
            return tf.identity(inputs)
        return _activations.choose(
            training,
            lambda: _activations.dropout(inputs, None, self.noise_shape, self.seed, rate=self.rate),
            lambda: tf.identity(inputs),
        )


class Flatten(Layer):
    """Keeps the first axis. Channels that come first are moved to the end beforehand."""

    def __init__(self, data_format: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._channels_first = Layout.of(2, data_format).channels_first

    def call(self, inputs: Any) -> tf.Tensor:
        if self._channels_first and len(inputs.shape) > 2:
            inputs = tf.transpose(inputs, [0, *range(2, len(inputs.shape)), 1])
        size = inputs.shape[1:].num_elements()
        return tf.reshape(inputs, [-1, size] if size else [tf.shape(inputs)[0], -1])


dense = as_function(Dense)


def dropout(
    inputs: Any,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> tf.Tensor:
    return Dropout(rate, noise_shape, seed, name)(inputs, training=training)


def flatten(inputs: Any, name: str | None = None, data_format: str = "channels_last") -> tf.Tensor:
    return Flatten(data_format, name=name)(tf.convert_to_tensor(inputs))
