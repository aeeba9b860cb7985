"""The values of pixels. Floats run from 0 to 1, and integers from 0 to their largest."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap

_RGB_TO_GRAY = [[0.2989], [0.5870], [0.1140]]
_RGB_TO_YIQ = [
    [0.299, 0.59590059, 0.2115],
    [0.587, -0.27455667, -0.52273617],
    [0.114, -0.32134392, 0.31119955],
]
_YIQ_TO_RGB = [
    [1, 1, 1],
    [0.95598634, -0.27201283, -1.10674021],
    [0.6208248, -0.64720424, 1.70423049],
]
_RGB_TO_YUV = [
    [0.299, -0.14714119, 0.61497538],
    [0.587, -0.28886916, -0.51496512],
    [0.114, 0.43601035, -0.10001026],
]

rgb_to_hsv = wrap("RGBToHSV")
hsv_to_rgb = wrap("HSVToRGB")


def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "convert_image", [image]) as scope:
        image = tf.convert_to_tensor(image, name="image")
        old, new = image.dtype.base_dtype, tf.as_dtype(dtype)
        cast = tf.saturate_cast if saturate and new.is_integer else tf.cast
        if not (new.is_floating or new.is_integer):
            raise TypeError(f"An image is made of floats or integers, not {new.name}")
        if old is new or (old.is_floating and new.is_floating):
            return tf.identity(tf.cast(image, new), scope)
        if new.is_floating:
            return tf.multiply(tf.cast(image, new), 1 / old.max, scope)
        if old.is_floating:
            return cast(image * (new.max + 0.5), new, scope)
        old_levels, new_levels = int(old.max) + 1, int(new.max) + 1
        if old_levels > new_levels:
            return cast(image // (old_levels // new_levels), new, scope)
        return tf.multiply(cast(image, new), new_levels // old_levels, scope)


def _as_floats(image: Any, name: str, change: Callable[[tf.Tensor], Any]) -> tf.Tensor:
    with tf.name_scope(name, values=[image]):
        image = tf.convert_to_tensor(image, name="image")
        floats = image if image.dtype is tf.float16 else convert_image_dtype(image, tf.float32)
        return convert_image_dtype(change(floats), image.dtype.base_dtype, saturate=True)


def adjust_brightness(image: Any, delta: Any) -> tf.Tensor:
    return _as_floats(image, "adjust_brightness", lambda x: x + tf.cast(delta, x.dtype))


def adjust_contrast(images: Any, contrast_factor: Any) -> tf.Tensor:
    return _as_floats(
        images, "adjust_contrast", lambda x: op("AdjustContrastv2", x, contrast_factor)
    )


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> tf.Tensor:
    if not tf.is_tensor(gamma) and gamma < 0:
        raise ValueError("Gamma should be a non-negative real number.")
    return _as_floats(image, "adjust_gamma", lambda x: gain * x**gamma)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> tf.Tensor:
    return _as_floats(image, name or "adjust_hue", lambda x: op("AdjustHue", x, delta))


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> tf.Tensor:
    name = name or "adjust_saturation"
    return _as_floats(image, name, lambda x: op("AdjustSaturation", x, saturation_factor))


def _between(lower: Any, upper: Any, seed: int | None, least: float = -math.inf) -> tf.Tensor:
    if not (tf.is_tensor(lower) or tf.is_tensor(upper) or least <= lower <= upper):
        raise ValueError(f"An adjustment cannot be drawn from {lower} to {upper}")
    return tf.random_uniform([], lower, upper, seed=seed)


def random_brightness(image: Any, max_delta: Any, seed: int | None = None) -> tf.Tensor:
    return adjust_brightness(image, _between(-max_delta, max_delta, seed))


def random_contrast(image: Any, lower: Any, upper: Any, seed: int | None = None) -> tf.Tensor:
    return adjust_contrast(image, _between(lower, upper, seed, least=0))


def random_hue(image: Any, max_delta: Any, seed: int | None = None) -> tf.Tensor:
    return adjust_hue(image, _between(-max_delta, max_delta, seed, least=-0.5))


def random_saturation(image: Any, lower: Any, upper: Any, seed: int | None = None) -> tf.Tensor:
    return adjust_saturation(image, _between(lower, upper, seed, least=0))


def _mixed(images: Any, matrix: Any) -> tf.Tensor:
    images = tf.convert_to_tensor(images, name="images")
    return tf.tensordot(images, tf.constant(np.array(matrix).tolist(), images.dtype), 1)


def rgb_to_grayscale(images: Any, name: str | None = None) -> tf.Tensor:
    return _as_floats(images, name or "rgb_to_grayscale", lambda x: _mixed(x, _RGB_TO_GRAY))


def grayscale_to_rgb(images: Any, name: str | None = None) -> tf.Tensor:
    images = tf.convert_to_tensor(images, name="images")
    images.shape[-1:].assert_is_compatible_with([1])
    return tf.concat([images] * 3, -1, name or "grayscale_to_rgb")


def rgb_to_yiq(images: Any) -> tf.Tensor:
    return _mixed(images, _RGB_TO_YIQ)


def yiq_to_rgb(images: Any) -> tf.Tensor:
    return _mixed(images, _YIQ_TO_RGB)


def rgb_to_yuv(images: Any) -> tf.Tensor:
    return _mixed(images, _RGB_TO_YUV)


def yuv_to_rgb(images: Any) -> tf.Tensor:
    return _mixed(images, np.linalg.inv(_RGB_TO_YUV))


def per_image_standardization(image: Any) -> tf.Tensor:
    """To a mean of 0 and a variance of 1, or to zeros if it is all of one value."""
    with tf.name_scope("per_image_standardization", values=[image]) as scope:
        image, axes = tf.to_float(image), [-1, -2, -3]
        centered = image - tf.reduce_mean(image, axes, keepdims=True)
        deviation = tf.sqrt(tf.reduce_mean(tf.square(centered), axes, keepdims=True))
        least = tf.rsqrt(tf.to_float(tf.reduce_prod(tf.shape(image)[-3:])))
        return tf.divide(centered, tf.maximum(deviation, least), scope)
