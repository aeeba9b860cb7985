"""Convolutions, their transposes, and morphological filters."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import either
from tailrace.v1.nn._windows import Layout, padding_attrs, spatial_rank

conv2d_backprop_filter = wrap("Conv2DBackpropFilter")
conv2d_backprop_input = wrap("Conv2DBackpropInput", filters="filter")
conv3d_backprop_filter = wrap("Conv3DBackpropFilterV2")
depthwise_conv2d_native_backprop_filter = wrap("DepthwiseConv2dNativeBackpropFilter")
depthwise_conv2d_native_backprop_input = wrap("DepthwiseConv2dNativeBackpropInput")
dilation2d = wrap("Dilation2D", filters="filter", dilations="rates")


def _attrs(layout: Layout, strides: Any, padding: Any, dilations: Any) -> dict[str, Any]:
    return {
        "strides": layout.full(strides, "strides"),
        "dilations": layout.full(dilations, "dilations"),
        "data_format": layout.data_format,
        **padding_attrs(padding),
    }


def _as_one_row(layout: Layout, strides: Any, padding: Any, dilations: Any) -> dict[str, Any]:
    """The attributes of the 2-D op that does the work for sequences."""
    strides, dilations = layout.spatial(strides, "stride"), layout.spatial(dilations, "dilations")
    return _attrs(layout._replace(rank=2), [1, *strides], padding, [1, *dilations])


def convolve(
    layout: Layout, input: Any, filters: Any, strides: Any, padding: Any, dilations: Any, name: Any
) -> tf.Tensor:
    if layout.rank > 1:
        attrs = _attrs(layout, strides, padding, dilations)
        return op(f"Conv{layout.rank}D", input, filters, name=name, **attrs)
    with tf.name_scope(name, "conv1d", [input, filters]) as scope:
        row = layout.spatial_axes[0]
        images, filters = tf.expand_dims(input, row), tf.expand_dims(filters, 0)
        attrs = _as_one_row(layout, strides, padding, dilations)
        return tf.squeeze(op("Conv2D", images, filters, name=scope, **attrs), [row])


def convolve_transposed(
    layout: Layout,
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
    name: str | None,
) -> tf.Tensor:
    with tf.name_scope(name, f"conv{layout.rank}d_transpose", [input, filters]) as scope:
        sizes = tf.convert_to_tensor(output_shape, tf.int32, "input_sizes")
        if not sizes.shape.is_compatible_with([layout.rank + 2]):
            raise ValueError(f"output_shape must have {layout.rank + 2} numbers: {output_shape}")
        if layout.rank > 1:
            op_type = "Conv2DBackpropInput" if layout.rank == 2 else "Conv3DBackpropInputV2"
            attrs = _attrs(layout, strides, padding, dilations)
            return op(op_type, sizes, filters, input, name=scope, **attrs)
        row = layout.spatial_axes[0]
        sizes = tf.concat([sizes[:row], [1], sizes[row:]], 0)
        filters, images = tf.expand_dims(filters, 0), tf.expand_dims(input, row)
        attrs = _as_one_row(layout, strides, padding, dilations)
        result = op("Conv2DBackpropInput", sizes, filters, images, name=scope, **attrs)
        return tf.squeeze(result, [row])


def conv1d(
    value: Any = None,
    filters: Any = None,
    stride: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: Any = None,
    data_format: str | None = None,
    name: str | None = None,
    input: Any = None,
    dilations: Any = None,
) -> tf.Tensor:
    value = either(value, input, "value")
    return convolve(Layout.of(1, data_format), value, filters, stride, padding, dilations, name)


def conv2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
    filters: Any = None,
) -> tf.Tensor:
    filter = either(filter, filters, "filter")
    return convolve(Layout.of(2, data_format), input, filter, strides, padding, dilations, name)


def conv3d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str | None = "NDHWC",
    dilations: Any = 1,
    name: str | None = None,
    filters: Any = None,
) -> tf.Tensor:
    filter = either(filter, filters, "filter")
    return convolve(Layout.of(3, data_format), input, filter, strides, padding, dilations, name)


def convolution(
    input: Any,
    filter: Any = None,
    padding: Any = "VALID",
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: Any = None,
    dilations: Any = None,
) -> tf.Tensor:
    filter, rate = either(filter, filters, "filter"), either(dilation_rate, dilations, "dilations")
    layout = Layout.of(spatial_rank(input, filter), data_format)
    return convolve(layout, input, filter, strides, padding, rate, name or "convolution")


def atrous_conv2d(
    value: Any, filters: Any, rate: Any, padding: Any, name: str | None = None
) -> tf.Tensor:
    return conv2d(value, filters, 1, padding, dilations=rate, name=name or "convolution")


def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str | None = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    layout = Layout.of(1, data_format)
    return convolve_transposed(
        layout, input, filters, output_shape, strides, padding, dilations, name
    )


def conv2d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> tf.Tensor:
    operands = either(value, input, "value"), either(filter, filters, "filter")
    layout = Layout.of(2, data_format)
    return convolve_transposed(layout, *operands, output_shape, strides, padding, dilations, name)


def conv3d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> tf.Tensor:
    operands = either(value, input, "value"), either(filter, filters, "filter")
    layout = Layout.of(3, data_format)
    return convolve_transposed(layout, *operands, output_shape, strides, padding, dilations, name)


def conv_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    layout, name = Layout.of(spatial_rank(input, filters), data_format), name or "conv_transpose"
    return convolve_transposed(
        layout, input, filters, output_shape, strides, padding, dilations, name
    )


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: Any, padding: Any, name: str | None = None
) -> tf.Tensor:
    name = name or "atrous_conv2d_transpose"
    return conv2d_transpose(value, filters, output_shape, 1, padding, name=name, dilations=rate)


def depthwise_conv2d_native(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
) -> tf.Tensor:
    attrs = _attrs(Layout.of(2, data_format), strides, padding, dilations)
    return op("DepthwiseConv2dNative", input, filter, name=name, **attrs)


def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> tf.Tensor:
    rate, name = either(rate, dilations, "rate"), name or "depthwise"
    return depthwise_conv2d_native(input, filter, strides, padding, data_format, rate, name)


def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> tf.Tensor:
    with tf.name_scope(name, "separable_conv2d", [input, depthwise_filter]) as scope:
        spread = depthwise_conv2d(
            input, depthwise_filter, strides, padding, rate, None, data_format, dilations
        )
        return conv2d(spread, pointwise_filter, 1, "VALID", data_format=data_format, name=scope)


def erosion2d(
    value: Any, kernel: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "erosion2d", [value, kernel]):
        return -dilation2d(tf.negative(value), tf.reverse(kernel, [0, 1]), strides, rates, padding)
