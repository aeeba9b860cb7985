"""The maxima and means of windows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import either
from tailrace.v1.nn._windows import Layout, padding_attrs, spatial_rank

fractional_avg_pool = wrap("FractionalAvgPool")
fractional_max_pool = wrap("FractionalMaxPool")


def pooled(
    op_type: str, layout: Layout, input: Any, ksize: Any, strides: Any, padding: Any, name: Any
) -> tf.Tensor:
    """`op_type` is MaxPool or AvgPool, whatever the rank."""
    if layout.rank == 1:
        with tf.name_scope(name, f"{op_type}1d", [input]) as scope:
            row = layout.spatial_axes[0]
            ksize, strides = layout.spatial(ksize, "ksize"), layout.spatial(strides, "strides")
            images, plane = tf.expand_dims(input, row), layout._replace(rank=2)
            result = pooled(op_type, plane, images, [1, *ksize], [1, *strides], padding, scope)
            return tf.squeeze(result, [row])
    return op(
        op_type if layout.rank == 2 else f"{op_type}3D",
        input,
        ksize=layout.full(ksize, "ksize"),
        strides=layout.full(strides, "strides"),
        data_format=layout.data_format,
        name=name,
        **padding_attrs(padding),
    )


def _pooling(
    op_type: str, rank: int | None, default_name: str | None = None
) -> Callable[..., tf.Tensor]:
    def function(
        value: Any = None,
        ksize: Any = None,
        strides: Any = None,
        padding: Any = None,
        data_format: str | None = None,
        name: str | None = None,
        input: Any = None,
    ) -> tf.Tensor:
        value = either(value, input, "value")
        layout = Layout.of(rank or spatial_rank(value), data_format)
        return pooled(op_type, layout, value, ksize, strides, padding, name or default_name)

    return function


avg_pool = _pooling("AvgPool", 2)
avg_pool1d = _pooling("AvgPool", 1, "AvgPool1D")
avg_pool3d = _pooling("AvgPool", 3)
avg_pool_v2 = _pooling("AvgPool", None)
max_pool = _pooling("MaxPool", 2)
max_pool1d = _pooling("MaxPool", 1)
max_pool2d = _pooling("MaxPool", 2, "MaxPool2d")
max_pool3d = _pooling("MaxPool", 3)
max_pool_v2 = _pooling("MaxPool", None)


def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    Targmax: Any = None,
    name: str | None = None,
    output_dtype: Any = None,
    include_batch_in_index: bool = False,
) -> Any:
    if data_format != "NHWC":
        raise ValueError(f"max_pool_with_argmax takes only the format NHWC, not {data_format!r}")
    layout = Layout.of(2, data_format)
    return op(
        "MaxPoolWithArgmax",
        input,
        ksize=layout.full(ksize, "ksize"),
        strides=layout.full(strides, "strides"),
        padding=padding,
        Targmax=either(output_dtype, Targmax, "output_dtype"),
        include_batch_in_index=include_batch_in_index,
        name=name,
    )


def pool(
    input: Any,
    window_shape: Any,
    pooling_type: str,
    padding: str,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> tf.Tensor:
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f"pooling_type must be 'MAX' or 'AVG', not {pooling_type!r}")
    layout, op_type = Layout.of(len(window_shape), data_format), f"{pooling_type.title()}Pool"
    rates = layout.spatial(either(dilation_rate, dilations, "dilations"), "dilations")
    with tf.name_scope(name, f"{pooling_type.lower()}_pool", [input]) as scope:
        if max(rates) == 1:
            return pooled(op_type, layout, input, window_shape, strides, padding, scope)
        if padding != "VALID" or max(layout.spatial(strides, "strides")) > 1:
            raise ValueError("Dilated pooling needs VALID padding and strides of 1")
        # Each phase of the dilation becomes an image of its own.
        blocks = layout.arrange(1, rates, 1)[1:]
        excess = -tf.shape(input)[1:] % blocks
        margins = tf.stack([tf.zeros_like(excess), excess], 1)
        phases = tf.space_to_batch_nd(input, blocks, margins)
        result = pooled(op_type, layout, phases, window_shape, 1, padding, None)
        return tf.batch_to_space_nd(result, blocks, margins, name=scope)
