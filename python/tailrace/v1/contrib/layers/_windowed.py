"""Layers of convolution and pooling. Their last arguments are those of a Recipe."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1.contrib.framework._arg_scope import add_arg_scope
from tailrace.v1.contrib.layers._basic import Recipe
from tailrace.v1.contrib.layers.utils import collect_named_outputs
from tailrace.v1.layers._windowed import upsample
from tailrace.v1.nn._convolution import convolve, depthwise_conv2d
from tailrace.v1.nn._convolution import separable_conv2d as separable
from tailrace.v1.nn._pooling import pooled
from tailrace.v1.nn._windows import Layout, spatial_rank


def _channels(inputs: tf.Tensor, layout: Layout) -> int:
    dims = inputs.shape.with_rank(layout.rank + 2).as_list()
    if dims[layout.channel_axis] is None:
        raise ValueError(f"The number of channels must be known, but the shape is {inputs.shape}")
    return dims[layout.channel_axis]


def _convolution() -> Callable[..., tf.Tensor]:
    """Each is a function of its own, since arg_scope keeps defaults for each."""

    def convolution(
        inputs: Any,
        num_outputs: Any,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        *args: Any,
        **options: Any,
    ) -> tf.Tensor:
        recipe, size = Recipe(*args, **options), int(num_outputs)
        with recipe.open("Conv", inputs):
            inputs = tf.convert_to_tensor(inputs)
            layout = Layout.of(spatial_rank(inputs), data_format)
            window = layout.spatial(kernel_size, "kernel_size")
            weights = recipe.weights([*window, _channels(inputs, layout), size], inputs)
            outputs = convolve(layout, inputs, weights, stride, padding.upper(), rate, None)
            return recipe.finish(outputs, size, data_format)

    return convolution


def _transposed(rank: int) -> Callable[..., tf.Tensor]:
    def transposed(
        inputs: Any,
        num_outputs: Any,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        *args: Any,
        **options: Any,
    ) -> tf.Tensor:
        recipe, size = Recipe(*args, **options), int(num_outputs)
        with recipe.open(f"Conv{rank}d_transpose", inputs):
            inputs, layout = tf.convert_to_tensor(inputs), Layout.of(rank, data_format)
            window = layout.spatial(kernel_size, "kernel_size")
            weights = recipe.weights([*window, size, _channels(inputs, layout)], inputs)
            outputs = upsample(layout, inputs, weights, stride, padding.upper())
            return recipe.finish(outputs, size, data_format)

    return transposed


def _pooling(op_type: str, rank: int) -> Callable[..., tf.Tensor]:
    def pooling(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str | None = None,
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> tf.Tensor:
        with tf.name_scope(scope, f"{op_type}{rank}D", [inputs]) as name:
            layout = Layout.of(rank, data_format)
            outputs = pooled(op_type, layout, inputs, kernel_size, stride, padding.upper(), None)
            return collect_named_outputs(outputs_collections, name, outputs)

    return pooling


def _layer(name: str, function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    function.__name__ = name  # `repeat` names its scopes by it.
    return add_arg_scope(function)


convolution = _layer("convolution", _convolution())
conv1d = _layer("convolution1d", _convolution())
conv2d = _layer("convolution2d", _convolution())
conv3d = _layer("convolution3d", _convolution())
conv2d_transpose = _layer("convolution2d_transpose", _transposed(2))
conv3d_transpose = _layer("convolution3d_transpose", _transposed(3))
avg_pool2d = _layer("avg_pool2d", _pooling("AvgPool", 2))
avg_pool3d = _layer("avg_pool3d", _pooling("AvgPool", 3))
max_pool2d = _layer("max_pool2d", _pooling("MaxPool", 2))
max_pool3d = _layer("max_pool3d", _pooling("MaxPool", 3))


def _separable(
    inputs: Any,
    num_outputs: Any,
    kernel_size: Any,
    depth_multiplier: Any = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    *args: Any,
    pointwise_initializer: Any = None,
    **options: Any,
) -> tf.Tensor:
    """With `num_outputs` None, there is only the depthwise stage."""
    recipe, layout = Recipe(*args, **options), Layout.of(2, data_format)
    with recipe.open("SeparableConv2d", inputs):
        inputs = tf.convert_to_tensor(inputs)
        channels, multiplier = _channels(inputs, layout), int(depth_multiplier)
        shape = [*layout.spatial(kernel_size, "kernel_size"), channels, multiplier]
        depthwise = recipe.weights(shape, inputs, "depthwise_weights")
        settings = stride, padding.upper(), rate, None, data_format
        if num_outputs is None:
            outputs = depthwise_conv2d(inputs, depthwise, *settings)
            return recipe.finish(outputs, channels * multiplier, data_format)
        recipe = recipe._replace(
            weights_initializer=pointwise_initializer or recipe.weights_initializer
        )
        pointwise = recipe.weights(
            [1, 1, channels * multiplier, num_outputs], inputs, "pointwise_weights"
        )
        outputs = separable(inputs, depthwise, pointwise, *settings)
        return recipe.finish(outputs, num_outputs, data_format)


separable_conv2d = _layer("separable_convolution2d", _separable)
