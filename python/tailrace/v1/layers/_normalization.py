"""Batch normalisation."""

from __future__ import annotations

from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1.layers._base import Layer, known_size
from tailrace.v1.nn import _normalization
from tailrace.v1.nn._activations import choose
from tailrace.v1.train._averages import assign_moving_average


def normalize_batch(
    x: Any, axes: list[int], parameters: list[Any], epsilon: float, training: Any, fused: bool
) -> Any:
    """Gives the result, and the mean and variance that it used, for each index of `axes`.

    `parameters` are the scale and offset, which may be None, and the moving mean and variance.
    As in TensorFlow, the variance that the fused op gives has Bessel's correction.
    """
    scale, offset, moving = parameters[0], parameters[1], (parameters[2], parameters[3])
    if fused:
        size = moving[0].shape
        operands = (
            x,
            tf.ones(size) if scale is None else scale,
            tf.zeros(size) if offset is None else offset,
        )
        attrs: dict[str, Any] = {
            "epsilon": epsilon,
            "data_format": "NCHW" if axes == [1] else "NHWC",
        }
        return choose(
            training,
            lambda: _normalization.fused_batch_norm(*operands, **attrs),
            lambda: _normalization.fused_batch_norm(*operands, *moving, is_training=False, **attrs),
        )
    dims = x.shape.as_list()
    others = [axis for axis in range(len(dims)) if axis not in axes]
    mean, variance = choose(
        training,
        lambda: list(
            _normalization.moments(
                tf.cast(x, moving[0].dtype.base_dtype), others, keepdims=len(axes) > 1
            )
        ),
        lambda: list(map(tf.convert_to_tensor, moving)),
    )
    factors = [mean, variance, offset, scale]
    if len(axes) == 1 and axes[0] != len(dims) - 1:
        shape = [1 if axis in others else dim for axis, dim in enumerate(dims)]
        factors = [None if each is None else tf.reshape(each, shape) for each in factors]
    return tf.nn.batch_normalization(x, *factors, epsilon), mean, variance


def moving_updates(moving: list[Any], batch: list[Any], decay: Any, training: Any) -> list[Any]:
    """The ops that move the averages toward a batch's moments, and do nothing outside training."""
    known = tf.get_static_value(training)
    if training is None or (known is not None and not known):
        return []
    if known is None:
        decay = tf.where(training, tf.cast(decay, tf.float32), 1.0)
    pairs = zip(moving, batch, strict=True)
    return [assign_moving_average(average, value, decay, False) for average, value in pairs]


class BatchNormalization(Layer):
    """In training, the ops that update its moving averages go into GraphKeys.UPDATE_OPS."""

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = tf.zeros_initializer,
        gamma_initializer: Any = tf.ones_initializer,
        moving_mean_initializer: Any = tf.zeros_initializer,
        moving_variance_initializer: Any = tf.ones_initializer,
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        renorm: bool = False,
        renorm_clipping: Any = None,
        renorm_momentum: float = 0.99,
        fused: bool | None = None,
        trainable: bool = True,
        virtual_batch_size: int | None = None,
        adjustment: Any = None,
        name: Any = None,
        **options: Any,
    ) -> None:
        if renorm or virtual_batch_size or adjustment:
            raise NotImplementedError("Tailrace has no renorm, virtual_batch_size or adjustment")
        super().__init__(trainable, name, **options)
        self.axis = axis
        self.momentum = momentum
        self.epsilon = epsilon
        self.center = center
        self.scale = scale
        self.fused = fused
        self._gamma_options = gamma_initializer, gamma_regularizer, True, gamma_constraint
        self._beta_options = beta_initializer, beta_regularizer, True, beta_constraint
        self._moving_initializers = {
            "moving_mean": moving_mean_initializer,
            "moving_variance": moving_variance_initializer,
        }

    def build(self, input_shape: Any) -> None:
        axes = range(len(input_shape))
        self.axis = [axes[axis] for axis in np.ravel(self.axis)]
        dtype = (
            tf.float32
            if self.dtype in ("float16", "bfloat16")
            else tf.as_dtype(self.dtype or tf.float32)
        )
        can_fuse = len(axes) == 4 and self.axis in ([1], [3]) and dtype == tf.float32
        self.fused = can_fuse and self.fused is not False
        kept = self.axis if len(self.axis) == 1 else axes
        shape = [known_size(input_shape, axis, self) if axis in self.axis else 1 for axis in kept]
        self.gamma = (
            self.add_weight("gamma", shape, dtype, *self._gamma_options) if self.scale else None
        )
        self.beta = (
            self.add_weight("beta", shape, dtype, *self._beta_options) if self.center else None
        )
        self.moving_mean, self.moving_variance = (
            self.add_weight(name, shape, dtype, initializer, trainable=False)
            for name, initializer in self._moving_initializers.items()
        )
        self.built = True

    def call(self, inputs: Any, training: Any = False) -> tf.Tensor:
        moving = [self.moving_mean, self.moving_variance]
        parameters = [self.gamma, self.beta, *moving]
        outputs, *batch = normalize_batch(
            inputs, self.axis, parameters, self.epsilon, training, bool(self.fused)
        )
        self.add_update(moving_updates(moving, batch, self.momentum, training))
        return outputs


def batch_normalization(
    inputs: Any,
    *args: Any,
    training: Any = False,
    name: Any = None,
    reuse: Any = None,
    **options: Any,
) -> tf.Tensor:
    options.update(name=name, _scope=name, _reuse=reuse)
    layer = BatchNormalization(*args, **options)
    return layer(inputs, training=training)
