"""Layers of convolution and pooling."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1.layers._base import Layer, as_function, known_size
from tailrace.v1.layers._basic import KernelLayer
from tailrace.v1.nn._convolution import convolve, convolve_transposed
from tailrace.v1.nn._pooling import pooled
from tailrace.v1.nn._windows import Layout, dims_of


def _padding(padding: str, *others: str) -> str:
    if padding.lower() not in (allowed := ("valid", "same", *others)):
        raise ValueError(f"`padding` must be one of {allowed}, not {padding!r}")
    return padding.lower()


def upsample(layout: Layout, inputs: Any, kernel: Any, strides: Any, padding: str) -> tf.Tensor:
    """A transposed convolution, with the size that the strides and the padding imply."""
    *window, filters, _ = kernel.shape.as_list()
    dims, strides = dims_of(inputs), layout.spatial(strides, "strides")
    sizes = [
        dims[axis] * stride + (max(size - stride, 0) if padding == "VALID" else 0)
        for axis, size, stride in zip(layout.spatial_axes, window, strides, strict=True)
    ]
    wanted = layout.arrange(dims[0], sizes, filters)
    outputs = convolve_transposed(layout, inputs, kernel, wanted, strides, padding, 1, None)
    outputs.set_shape([None if tf.is_tensor(dim) else dim for dim in wanted])
    return outputs


class _Conv(KernelLayer):
    rank: int

    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        *args: Any,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self._layout = layout = Layout.of(self.rank, data_format)
        self.filters = int(filters)
        self.kernel_size = tuple(layout.spatial(kernel_size, "kernel_size"))
        self.strides = tuple(layout.spatial(strides, "strides"))
        self.dilation_rate = tuple(layout.spatial(dilation_rate, "dilation_rate"))
        self.padding = _padding(padding, *["causal"] * (self.rank == 1))
        self.data_format = data_format

    def build(self, input_shape: Any) -> None:
        if tf.TensorShape(input_shape).rank != self.rank + 2:
            raise ValueError(
                f"The layer '{self.name}' needs an input of rank {self.rank + 2}, "
                f"not one of shape {input_shape}"
            )
        self._add_kernels(known_size(input_shape, self._layout.channel_axis, self))
        self._add_bias(self.filters)
        self.built = True

    def _add_kernels(self, channels: int) -> None:
        self._add_kernel([*self.kernel_size, channels, self.filters])

    def _convolve(self, inputs: Any, padding: str) -> tf.Tensor:
        return convolve(
            self._layout, inputs, self.kernel, self.strides, padding, self.dilation_rate, None
        )

    def call(self, inputs: Any) -> tf.Tensor:
        if self.padding == "causal":
            past = self.dilation_rate[0] * (self.kernel_size[0] - 1)
            inputs = tf.pad(inputs, self._layout.arrange([0, 0], [[past, 0]], [0, 0]))
        outputs = self._convolve(inputs, "SAME" if self.padding == "same" else "VALID")
        return self._finish(outputs, self._layout.data_format)


class _ConvTranspose(_Conv):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        *args: Any,
        **options: Any,
    ) -> None:
        super().__init__(filters, kernel_size, strides, padding, data_format, 1, *args, **options)

    def _add_kernels(self, channels: int) -> None:
        self._add_kernel([*self.kernel_size, self.filters, channels])

    def _convolve(self, inputs: Any, padding: str) -> tf.Tensor:
        return upsample(self._layout, inputs, self.kernel, self.strides, padding)


class _SeparableConv(_Conv):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        **options: Any,
    ) -> None:
        self.depth_multiplier = depth_multiplier
        self._depthwise_options, self._pointwise_options = (
            {
                key: options.pop(f"{stage}_{key}", None)
                for key in ("initializer", "regularizer", "constraint")
            }
            for stage in ("depthwise", "pointwise")
        )
        window = kernel_size, strides, padding, data_format, dilation_rate
        super().__init__(filters, *window, activation, use_bias, **options)

    def _add_kernels(self, channels: int) -> None:
        shape = [*self.kernel_size, channels, self.depth_multiplier]
        self.depthwise_kernel = self.add_weight(
            "depthwise_kernel", shape, **self._depthwise_options
        )
        shape = [1] * self.rank + [channels * self.depth_multiplier, self.filters]
        self.pointwise_kernel = self.add_weight(
            "pointwise_kernel", shape, **self._pointwise_options
        )

    def _convolve(self, inputs: Any, padding: str) -> tf.Tensor:
        kernels = [self.depthwise_kernel, self.pointwise_kernel]
        strides, rate, row = self.strides, self.dilation_rate, self._layout.spatial_axes[0]
        if self.rank == 1:
            inputs, kernels = tf.expand_dims(inputs, row), [tf.expand_dims(k, 0) for k in kernels]
            strides, rate = strides * 2, (1, *rate)
        data_format = self._layout._replace(rank=2).data_format
        outputs = tf.nn.separable_conv2d(
            inputs, *kernels, strides, padding, rate, None, data_format
        )
        return tf.squeeze(outputs, [row]) if self.rank == 1 else outputs


class _Pooling(Layer):
    rank: int
    _op_type: str

    def __init__(
        self,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name, **options)
        self._layout = Layout.of(self.rank, data_format)
        self.pool_size = tuple(self._layout.spatial(pool_size, "pool_size"))
        self.strides = tuple(
            self._layout.spatial(pool_size if strides is None else strides, "strides")
        )
        self.padding = _padding(padding)

    def call(self, inputs: Any) -> tf.Tensor:
        window = self.pool_size, self.strides, self.padding.upper()
        return pooled(self._op_type, self._layout, inputs, *window, None)


class Conv1D(_Conv):
    rank = 1


class Conv2D(_Conv):
    rank = 2


class Conv3D(_Conv):
    rank = 3


class Conv2DTranspose(_ConvTranspose):
    rank = 2


class Conv3DTranspose(_ConvTranspose):
    rank = 3


class SeparableConv1D(_SeparableConv):
    rank = 1


class SeparableConv2D(_SeparableConv):
    rank = 2


class AveragePooling1D(_Pooling):
    rank, _op_type = 1, "AvgPool"


class AveragePooling2D(_Pooling):
    rank, _op_type = 2, "AvgPool"


class AveragePooling3D(_Pooling):
    rank, _op_type = 3, "AvgPool"


class MaxPooling1D(_Pooling):
    rank, _op_type = 1, "MaxPool"


class MaxPooling2D(_Pooling):
    rank, _op_type = 2, "MaxPool"


class MaxPooling3D(_Pooling):
    rank, _op_type = 3, "MaxPool"


def _pooling_function(layer_type: type[_Pooling]) -> Callable[..., tf.Tensor]:
    return lambda inputs, *args, **options: layer_type(*args, **options)(inputs)


conv1d = as_function(Conv1D)
conv2d = as_function(Conv2D)
conv3d = as_function(Conv3D)
conv2d_transpose = as_function(Conv2DTranspose)
conv3d_transpose = as_function(Conv3DTranspose)
separable_conv1d = as_function(SeparableConv1D)
separable_conv2d = as_function(SeparableConv2D)
average_pooling1d = _pooling_function(AveragePooling1D)
average_pooling2d = _pooling_function(AveragePooling2D)
average_pooling3d = _pooling_function(AveragePooling3D)
max_pooling1d = _pooling_function(MaxPooling1D)
max_pooling2d = _pooling_function(MaxPooling2D)
max_pooling3d = _pooling_function(MaxPooling3D)
