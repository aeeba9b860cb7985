"""Image files."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1.image._color import convert_image_dtype

decode_jpeg = wrap("DecodeJpeg")
decode_and_crop_jpeg = wrap("DecodeAndCropJpeg")
decode_png = wrap("DecodePng")
decode_gif = wrap("DecodeGif")
decode_bmp = wrap("DecodeBmp")
encode_jpeg = wrap("EncodeJpeg")
encode_png = wrap("EncodePng")
extract_jpeg_shape = wrap("ExtractJpegShape")


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = tf.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> tf.Tensor:
    """Of any of the formats. A GIF has an axis of frames, if `expand_animations`."""
    with tf.name_scope(name, "decode_image", [contents]):
        decoded = dtype if tf.as_dtype(dtype) in (tf.uint8, tf.float32) else tf.uint16
        image = op(
            "DecodeImage",
            contents,
            channels=channels,
            dtype=decoded,
            expand_animations=expand_animations,
        )
        return convert_image_dtype(image, dtype)


def is_jpeg(contents: Any, name: str | None = None) -> tf.Tensor:
    return tf.equal(op("Substr", contents, 0, 3), b"\xff\xd8\xff", name=name)


def adjust_jpeg_quality(
    image: Any, jpeg_quality: Any, dct_method: str = "", name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "adjust_jpeg_quality", [image]):
        image = tf.convert_to_tensor(image, name="image")
        pixels = convert_image_dtype(image, tf.uint8, saturate=True)
        encoded = op("EncodeJpegVariableQuality", pixels, jpeg_quality)
        channels = tf.dimension_value(image.shape[-1])
        decoded = op("DecodeJpeg", encoded, channels=channels, dct_method=dct_method)
        return convert_image_dtype(decoded, image.dtype, saturate=True)


def random_jpeg_quality(
    image: Any, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> tf.Tensor:
    if not 0 <= min_jpeg_quality < max_jpeg_quality <= 100:
        raise ValueError("The qualities must rise from the least to the most, within 0 to 100")
    quality = tf.random_uniform([], min_jpeg_quality, max_jpeg_quality, tf.int32, seed)
    return adjust_jpeg_quality(image, quality)
