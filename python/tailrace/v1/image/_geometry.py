"""Resizing, cropping, padding and turning. One of unknown rank is taken to be a single image."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap

resize_bilinear = wrap("ResizeBilinear")
resize_nearest_neighbor = wrap("ResizeNearestNeighbor")
resize_bicubic = wrap("ResizeBicubic")
resize_area = wrap("ResizeArea")


class ResizeMethod:
    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


_RESIZERS = [resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area]
_METHODS: dict[Any, Any] = {
    **dict(enumerate(_RESIZERS)),
    **dict(zip(["bilinear", "nearest", "bicubic", "area"], _RESIZERS, strict=True)),
}


def _image(value: Any) -> tf.Tensor:
    image = tf.convert_to_tensor(value, name="image")
    if image.shape.rank is None:
        return tf.ensure_shape(image, [None] * 3)
    if image.shape.rank not in (3, 4):
        raise ValueError(f"An image must have either 3 or 4 dimensions, but is {image.shape}")
    return image


def _known(value: Any) -> Any:
    """An int if it can be, so that the shapes that depend on it are known too."""
    static = tf.get_static_value(value) if tf.is_tensor(value) else value
    return tf.to_int32(value) if static is None else int(static)


def _sides(image: tf.Tensor) -> list[Any]:
    dims = image.shape.as_list()
    return [tf.shape(image)[axis] if dims[axis] is None else dims[axis] for axis in (-3, -2)]


def _larger(a: Any, b: Any) -> Any:
    return tf.maximum(a, b) if tf.is_tensor(a) or tf.is_tensor(b) else max(a, b)


def _along_sides(image: tf.Tensor, rows: Any, columns: Any, others: Any) -> list[Any]:
    return [others, rows, columns, others][-len(image.shape) :]


def _with_sides(result: tf.Tensor, image: tf.Tensor, *sides: Any) -> tf.Tensor:
    dims = image.shape.as_list()
    dims[-3:-1] = [None if tf.is_tensor(side) else side for side in sides]
    result.set_shape(dims)
    return result


def resize_images(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Pixels are sampled at their corners. An image known to have the size keeps its dtype."""
    if method not in _METHODS:
        raise ValueError(f"There is no resize method {method!r}")
    with tf.name_scope(name, "resize", [images, size]):
        images = _image(images)
        size = tf.convert_to_tensor(size, tf.int32, "size")
        size.shape.assert_is_compatible_with([2])
        if preserve_aspect_ratio:
            sides = tf.to_float(_sides(images))
            size = tf.to_int32(tf.round(sides * tf.reduce_min(tf.to_float(size) / sides)))
        known = tf.get_static_value(size)
        if known is not None and images.shape.as_list()[-3:-1] == list(known):
            return images
        is_batch = images.shape.rank == 4
        batch = images if is_batch else tf.expand_dims(images, 0)
        resized = _METHODS[method](batch, size, align_corners=align_corners)
        return resized if is_batch else tf.squeeze(resized, [0])


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> tf.Tensor:
    with tf.name_scope("crop_to_bounding_box", values=[image]):
        image = _image(image)
        top, left, *sides = map(_known, (offset_height, offset_width, target_height, target_width))
        if any(isinstance(side, int) and side <= 0 for side in sides):
            raise ValueError(f"The sides of a crop must be positive, but are {sides}")
        begin, size = _along_sides(image, top, left, 0), _along_sides(image, sides[0], sides[1], -1)
        return _with_sides(tf.slice(image, begin, size), image, *sides)


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> tf.Tensor:
    with tf.name_scope("pad_to_bounding_box", values=[image]):
        image = _image(image)
        top, left, *sides = map(_known, (offset_height, offset_width, target_height, target_width))
        height, width = _sides(image)
        rows, columns = [top, sides[0] - top - height], [left, sides[1] - left - width]
        if any(isinstance(margin, int) and margin < 0 for margin in rows + columns):
            raise ValueError(f"An image of {image.shape} at {top, left} does not fit in {sides}")
        return _with_sides(tf.pad(image, _along_sides(image, rows, columns, [0, 0])), image, *sides)


def central_crop(image: Any, central_fraction: Any) -> tf.Tensor:
    if not tf.is_tensor(central_fraction) and not 0 < central_fraction <= 1:
        raise ValueError("central_fraction must be within (0, 1]")

    def margin(side: Any) -> Any:
        if not tf.is_tensor(side) and not tf.is_tensor(central_fraction):
            return int((side - side * central_fraction) / 2)
        side = tf.to_double(side)
        fraction = tf.to_double(tf.convert_to_tensor(central_fraction, dtype_hint=tf.float64))
        return tf.to_int32((side - side * fraction) / 2)

    with tf.name_scope("central_crop", values=[image]):
        image = _image(image)
        height, width = _sides(image)
        top, left = margin(height), margin(width)
        return crop_to_bounding_box(image, top, left, height - 2 * top, width - 2 * left)


def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> tf.Tensor:
    """Keeps it centered, and its pixels as they are."""
    with tf.name_scope("resize_image_with_crop_or_pad", values=[image]):
        image = _image(image)
        sides, targets = _sides(image), [_known(target_height), _known(target_width)]
        excess = [side - target for side, target in zip(sides, targets, strict=True)]
        kept = [side - _larger(over, 0) for side, over in zip(sides, excess, strict=True)]
        cropped = crop_to_bounding_box(image, *[_larger(over // 2, 0) for over in excess], *kept)
        return pad_to_bounding_box(cropped, *[_larger(-over // 2, 0) for over in excess], *targets)


def resize_image_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> tf.Tensor:
    """Keeps its proportions."""
    with tf.name_scope("resize_image_with_pad", values=[image]):
        image = _image(image)
        sides, targets = tf.to_float(_sides(image)), tf.to_float([target_height, target_width])
        fitted = sides / tf.reduce_max(sides / targets)
        top, left = tf.unstack(tf.maximum(tf.to_int32((targets - fitted) / 2), 0))
        resized = resize_images(image, tf.to_int32(fitted), method, align_corners)
        return pad_to_bounding_box(resized, top, left, target_height, target_width)


def flip_left_right(image: Any) -> tf.Tensor:
    return op("ReverseV2", _image(image), [-2], name="flip_left_right")


def flip_up_down(image: Any) -> tf.Tensor:
    return op("ReverseV2", _image(image), [-3], name="flip_up_down")


def _randomly_flipped(image: Any, axis: int, seed: int | None, name: str) -> tf.Tensor:
    with tf.name_scope(name, values=[image]) as scope:
        image = _image(image)
        draws = tf.random_uniform(tf.shape(image)[:-3], seed=seed)
        # For the same seed, TensorFlow flips an image and a batch on opposite draws.
        chosen = draws > 0.5 if image.shape.rank == 4 else draws < 0.5
        return tf.where(chosen, op("ReverseV2", image, [axis]), image, scope)


def random_flip_left_right(image: Any, seed: int | None = None) -> tf.Tensor:
    return _randomly_flipped(image, -2, seed, "random_flip_left_right")


def random_flip_up_down(image: Any, seed: int | None = None) -> tf.Tensor:
    return _randomly_flipped(image, -3, seed, "random_flip_up_down")


def transpose(image: Any, name: str | None = None) -> tf.Tensor:
    image = _image(image)
    return tf.transpose(
        image, [0, 2, 1, 3] if len(image.shape) == 4 else [1, 0, 2], name or "transpose"
    )


def rot90(image: Any, k: Any = 1, name: str | None = None) -> tf.Tensor:
    """Turns it counterclockwise, k times."""
    with tf.name_scope(name, "rot90", [image, k]):
        image, turns = _image(image), _known(k) % 4
        turned: list[Any] = [
            lambda: tf.identity(image),
            lambda: transpose(flip_left_right(image)),
            lambda: flip_up_down(flip_left_right(image)),
            lambda: flip_left_right(transpose(image)),
        ]
        if isinstance(turns, int):
            return turned[turns]()
        cases = [(tf.equal(turns, i), turned[i]) for i in (1, 2, 3)]
        return _with_sides(tf.case(cases, turned[0]), image, turns, turns)


def extract_patches(
    images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> tf.Tensor:
    return tf.extract_image_patches(images, sizes, strides, rates, padding, name=name)
