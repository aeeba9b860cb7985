"""tf.image."""

import numpy as np
import pytest

import tailrace.v1 as tf

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
FLOATS = PIXELS.astype(np.float32) / 255
ACROSS = np.pad(PIXELS[1:3], [(0, 0), (1, 2), (0, 0)])


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        ("flip_left_right", (), PIXELS[:, ::-1]),
        ("flip_up_down", (), PIXELS[::-1]),
        ("rot90", (), np.rot90(PIXELS)),
        ("rot90", (-1,), np.rot90(PIXELS, -1)),
        ("central_crop", (0.5,), PIXELS[1:3, 1:5]),
        ("crop_to_bounding_box", (1, 2, 3, 4), PIXELS[1:, 2:]),
        ("resize_image_with_crop_or_pad", (2, 9), ACROSS),
        ("resize_images", ([2, 3],), PIXELS[::2, ::2].astype(np.float32)),
        ("resize_images", ([2, 9], 1, False, True), PIXELS[::2, ::2]),
        ("resize_image_with_pad", (4, 3, 1), np.pad(PIXELS[::2, ::2], [(1, 1), (0, 0), (0, 0)])),
        ("convert_image_dtype", (tf.float32,), FLOATS),
        ("convert_image_dtype", (tf.uint16,), PIXELS.astype(np.uint16) * 256),
        ("adjust_brightness", (2,), np.full_like(PIXELS, 255)),
        ("per_image_standardization", (), (FLOATS - FLOATS.mean()) / FLOATS.std()),
    ],
)
def test_an_image_and_a_batch(sess, function, arguments, expected, is_known):
    for given, wanted in (PIXELS, expected), (PIXELS[None], expected[None]):
        image = tf.placeholder(tf.uint8, given.shape if is_known else [None] * given.ndim)
        result = getattr(tf.image, function)(image, *arguments)
        assert result.shape.is_compatible_with(wanted.shape)
        assert result.dtype == wanted.dtype
        np.testing.assert_allclose(result.eval({image: given}), wanted, atol=1e-5)


def test_a_decoded_file_takes_the_size_that_it_is_given(sess):
    image = tf.image.decode_image(tf.image.encode_png(PIXELS), channels=3)
    cropped = tf.image.resize_with_crop_or_pad(image, 2, 9)
    assert cropped.shape.as_list()[:2] == [2, 9]
    np.testing.assert_array_equal(cropped.eval(), ACROSS)
    with pytest.raises(ValueError, match="does not fit"):
        tf.image.pad_to_bounding_box(PIXELS, 1, 0, 4, 6)


def test_each_image_of_a_batch_flips_alone(sess):
    flipped = tf.image.random_flip_left_right(np.tile([[[[0], [1]]]], (64, 1, 1, 1)), seed=1).eval()
    assert {tuple(each.flat) for each in flipped} == {(0, 1), (1, 0)}


def test_measures(sess):
    dark, light = np.full((2, 12, 12, 1), 0.2, np.float32), np.full((2, 12, 12, 1), 0.3, np.float32)
    np.testing.assert_allclose(tf.image.psnr(dark, light, 1).eval(), [20, 20], 1e-5)
    np.testing.assert_allclose(tf.image.ssim(dark, light, 1).eval(), [0.1201 / 0.1301] * 2, 1e-3)
    assert tf.image.total_variation([[[0], [1]], [[3], [7]]]).eval() == 3 + 6 + 1 + 4


def test_overlapping_boxes_are_suppressed(sess):
    boxes = [[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 2, 1, 3]]
    assert list(tf.image.non_max_suppression(boxes, [0.8, 0.9, 0.7], 3).eval()) == [1, 2]
