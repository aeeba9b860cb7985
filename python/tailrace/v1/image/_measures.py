"""Edges, and how alike two images are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op
from tailrace.v1.image._color import convert_image_dtype

_WHOLE_IMAGE = [-3, -2, -1]


def _differences(images: Any) -> tuple[tf.Tensor, tf.Tensor]:
    x = tf.convert_to_tensor(images)
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


def total_variation(images: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "total_variation", [images]):
        return tf.add_n(
            [tf.reduce_sum(tf.abs(each), _WHOLE_IMAGE) for each in _differences(images)]
        )


def image_gradients(image: Any) -> tuple[tf.Tensor, tf.Tensor]:
    down, across = _differences(image)
    none, last = [0, 0], [0, 1]
    return tf.pad(down, [none, last, none, none]), tf.pad(across, [none, none, last, none])


def _filtered(batch: tf.Tensor, kernel: Any) -> tf.Tensor:
    """Slides one kernel over each channel."""
    weights = tf.cast(kernel, batch.dtype)[..., None, None]
    weights = tf.tile(weights, [1, 1, tf.shape(batch)[-1], 1])
    return op("DepthwiseConv2dNative", batch, weights, strides=[1] * 4, padding="VALID")


def sobel_edges(image: Any) -> tf.Tensor:
    padded = tf.pad(image, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    down = np.outer([-1, 0, 1], [1, 2, 1])
    return tf.stack([_filtered(padded, down), _filtered(padded, down.T)], -1)


def _floats(a: Any, b: Any, largest: Any) -> list[tf.Tensor]:
    a = tf.convert_to_tensor(a)
    return [convert_image_dtype(each, tf.float32) for each in (a, b, tf.cast(largest, a.dtype))]


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "PSNR", [a, b]):
        a, b, peak = _floats(a, b, max_val)
        error = tf.reduce_mean(tf.squared_difference(a, b), _WHOLE_IMAGE)
        return (20 * tf.log(peak) - 10 * tf.log(error)) / math.log(10)


def _on_batch(function: Any, images: tf.Tensor) -> tf.Tensor:
    """Applies a function of a batch to images with any leading axes."""
    dims = tf.shape(images)
    result = function(tf.reshape(images, tf.concat([[-1], dims[-3:]], 0)))
    return tf.reshape(result, tf.concat([dims[:-3], tf.shape(result)[1:]], 0))


def _similarity(
    a: Any, b: Any, peak: Any, size: int, sigma: float, k1: float, k2: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """By channel: the whole measure of Wang et al. (2004), and that without luminance."""
    bell = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / sigma) ** 2)
    window = np.outer(bell, bell) / bell.sum() ** 2

    def local_mean(images: Any) -> tf.Tensor:
        return _on_batch(lambda batch: _filtered(batch, window), images)

    c1, c2 = (k1 * peak) ** 2, (k2 * peak) ** 2
    mean_a, mean_b = local_mean(a), local_mean(b)
    product, squares = 2 * mean_a * mean_b, tf.square(mean_a) + tf.square(mean_b)
    luminance = (product + c1) / (squares + c1)
    variances = local_mean(tf.square(a) + tf.square(b)) - squares
    structure = (2 * local_mean(a * b) - product + c2) / (variances + c2)
    return tf.reduce_mean(luminance * structure, [-3, -2]), tf.reduce_mean(structure, [-3, -2])


def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> tf.Tensor:
    with tf.name_scope("SSIM", values=[img1, img2]):
        a, b, peak = _floats(img1, img2, max_val)
        return tf.reduce_mean(_similarity(a, b, peak, filter_size, filter_sigma, k1, k2)[0], -1)


def _halved(batch: tf.Tensor) -> tf.Tensor:
    return op("AvgPool", batch, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")


def ssim_multiscale(
    img1: Any,
    img2: Any,
    max_val: Any,
    power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> tf.Tensor:
    with tf.name_scope("MS-SSIM", values=[img1, img2]):
        a, b, peak = _floats(img1, img2, max_val)
        product: Any = 1.0
        for scale, power in enumerate(power_factors, 1):
            whole, structure = _similarity(a, b, peak, filter_size, filter_sigma, k1, k2)
            product *= op("Relu", whole if scale == len(power_factors) else structure) ** power
            a, b = _on_batch(_halved, a), _on_batch(_halved, b)
        return tf.reduce_mean(product, -1)
