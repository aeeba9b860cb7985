"""Image codecs, resizing, boxes and colours."""

import struct
from typing import Any

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array

_KERNELS = ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic")
# One red pixel.
_GIF = bytes.fromhex("47494638376101000100800000ff00000000002c00000000010001000002024401003b")


def _shape(g: Gen) -> list[int]:
    return [g.dim(high=2), g.dim(1), g.dim(1), g.dim(1, 3)]


def _size(g: Gen) -> list[int]:
    return [g.dim(1), g.dim(1)]


def _pixels(g: Gen, channels: int, dtype: str = "uint8") -> Array:
    return g.ints([*_size(g), channels], 0, np.iinfo(dtype).max).astype(dtype)


def _alignment(g: Gen) -> dict[str, bool]:
    mode = g.choice(["", "align_corners", "half_pixel_centers"])
    names = ("align_corners", "half_pixel_centers")
    return {name: name == mode for name in names if name in g.signature.attrs}


def _bmp(g: Gen) -> bytes:
    row = bytes(g.ints([6], 0, 255).tolist()) + b"\0\0"
    return b"BM" + struct.pack("<I4xIIiiHH24x", 62, 54, 40, 2, 1, 1, 24) + row


@generates("DecodeJpeg DecodePng DecodeGif DecodeBmp DecodeImage", corrupt=False)
def decode(g: Gen) -> None:
    kind = g.name[6:] if g.chance(0.6) else "Image"
    kind = g.choice(["Jpeg", "Png", "Gif", "Bmp"]) if kind == "Image" else kind
    contents: object = _GIF if kind == "Gif" else _bmp(g)
    if kind in ("Jpeg", "Png"):
        contents = g.call("Encode" + kind, _pixels(g, g.choice([1, 3])))
        g.ignore(0)
    attrs: dict[str, Any] = {} if g.name == "DecodeGif" else {"channels": g.choice([0, 0, 1, 3, 4])}
    if g.name == "DecodeJpeg":
        attrs |= {"ratio": g.choice([1, 1, 2]), "dct_method": g.choice(["", "INTEGER_ACCURATE"])}
    g.op(contents, **attrs)


@generates("DecodeAndCropJpeg ExtractJpegShape", corrupt=False)
def jpeg_part(g: Gen) -> None:
    image = _pixels(g, g.choice([1, 3]))
    contents = g.call("EncodeJpeg", image)
    g.ignore(0)
    window = [g.integer(0, 1), g.integer(0, 1), *(g.integer(1, n - 1) for n in image.shape[:2])]
    g.op(contents, *([window] if "Crop" in g.name else []))


@generates("EncodeJpeg EncodeJpegVariableQuality")
def encode_jpeg(g: Gen) -> None:
    image, quality = _pixels(g, g.choice([1, 3])), g.choice([10, 75, 100])
    contents = g.op(image, quality) if "Variable" in g.name else g.op(image, quality=quality)
    g.ignore(0)
    g.call("DecodeJpeg", contents)


@generates("EncodePng")
def encode_png(g: Gen) -> None:
    contents = g.op(_pixels(g, g.integer(1, 4), g.dtype()), compression=g.choice([-1, 0, 9]))
    g.ignore(0)
    g.call("DecodePng", contents, dtype=g.dtype())


@generates("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea", tolerance=1e-5)
def resize(g: Gen) -> None:
    g.op(g.tensor(_shape(g), special=False), _size(g), **_alignment(g))


@generates("ResizeBilinearGrad ResizeBicubicGrad ResizeNearestNeighborGrad", tolerance=1e-5)
def resize_grad(g: Gen) -> None:
    shape = _shape(g)
    resized = [shape[0], *_size(g), shape[3]]
    if "Nearest" in g.name:
        g.op(g.tensor(resized, special=False), shape[1:3], **_alignment(g))
    else:
        g.op(g.floats(resized), g.tensor(shape), **_alignment(g))


@generates("ScaleAndTranslate ScaleAndTranslateGrad", tolerance=1e-5)
def scale_and_translate(g: Gen) -> None:
    x, size = g.tensor(_shape(g), special=False), _size(g)
    inputs = [g.floats([len(x), *size, x.shape[3]]), x] if "Grad" in g.name else [x, size]
    kernel = g.choice([*_KERNELS, "mitchellcubic"])
    g.op(*inputs, g.floats([2], 0.25, 3), g.floats([2], -1, 1), kernel_type=kernel)


@generates("CropAndResize CropAndResizeGradImage CropAndResizeGradBoxes", tolerance=1e-5)
def crop_and_resize(g: Gen) -> None:
    shape, count, size = [g.dim(1, 2), *_shape(g)[1:]], g.dim(high=3), _size(g)
    boxes, images = g.floats([count, 4], -0.1, 1.1) + 0.01, g.indices([count], shape[0])
    grads, x = g.floats([count, *size, shape[3]]), g.tensor(shape, special=False)
    if g.name == "CropAndResize":
        g.op(x, boxes, images, size, extrapolation_value=g.real(0, 2))
    elif "Image" in g.name:
        g.op(grads, boxes, images, shape)
    else:
        g.op(grads, x, boxes, images)


@generates(
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4",
    "NonMaxSuppressionV5 NonMaxSuppressionWithOverlaps",
    tolerance=1e-6,
)
def suppression(g: Gen) -> None:
    count = g.dim(high=7)
    first = g.floats([count, count], 0, 1) if "Overlaps" in g.name else g.ints([count, 4], 0, 3)
    overlap = g.choice([0, 0.25, 0.5, 1])
    inputs = [first, g.floats([count], 0, 1), g.integer(0, 5), overlap, g.real(-0.25, 0.5)]
    inputs = [*inputs, g.choice([0, 0.5])][: len(g.signature.inputs)]
    g.op(*inputs, **({"iou_threshold": overlap} if len(inputs) == 3 else {}))


@generates("CombinedNonMaxSuppression")
def combined_suppression(g: Gen) -> None:
    shape = [g.dim(high=2), g.dim(high=4), g.dim(1, 3)]
    boxes = g.ints([*shape[:2], g.choice([1, shape[2]]), 4], 0, 3) / 2
    # Equal scores have no stated order.
    scores = np.reshape(g.permutation(int(np.prod(shape))), shape) / 8
    g.op(boxes, scores, g.integer(1, 3), g.integer(1, 5), g.choice([0, 0.25, 0.5]), g.real(-1, 1))


@generates("RGBToHSV HSVToRGB", tolerance=1e-5)
def color_space(g: Gen) -> None:
    # TensorFlow's gradient leaves out a term where a channel is zero.
    g.op(g.tensor([*g.shape((0, 2)), 3], 1 / 32, 1))


@generates("AdjustHue AdjustSaturation AdjustContrastv2", tolerance=1e-5)
def adjust(g: Gen) -> None:
    channels = g.dim(1, 3) if "Contrast" in g.name else 3
    amount = g.real(-1, 1) if "Hue" in g.name else g.real(0, 2)
    g.op(g.tensor([*g.shape((2, 3), high=3), channels], 0, 1), amount)


@generates("AdjustContrast", tolerance=1e-5)
def adjust_contrast(g: Gen) -> None:
    g.op(g.tensor(_shape(g), 0, 9), g.real(0, 2), 1, 7)


@generates("ImageProjectiveTransformV2 ImageProjectiveTransformV3", tolerance=1e-5)
def projective_transform(g: Gen) -> None:
    x = g.tensor(_shape(g), 0, 9)
    scales = [0.5, 0.5, 8, 0.5, 0.5, 8, 0.125, 0.125]
    transforms = g.floats([g.choice([1, len(x)]), 8], -1, 1) * scales + [1, 0, 0, 0, 1, 0, 0, 0]
    g.op(
        *[x, transforms, _size(g), 2.5][: len(g.signature.inputs)],
        interpolation=g.choice(["NEAREST", "BILINEAR"]),
        fill_mode=g.choice(["CONSTANT", "NEAREST", "REFLECT", "WRAP"]),
    )


@generates("DrawBoundingBoxes DrawBoundingBoxesV2")
def draw_boxes(g: Gen) -> None:
    shape = [*_shape(g)[:3], g.choice([1, 3, 4])]
    corners = g.floats([shape[0], g.dim(high=3), 2, 2], -0.5, 1.5)
    boxes = (np.sort(corners, 2) if g.chance(0.8) else corners).reshape(*corners.shape[:2], 4)
    g.op(*[g.tensor(shape), boxes, g.floats([g.dim(high=2), 4])][: len(g.signature.inputs)])


@generates("ExtractGlimpse ExtractGlimpseV2")
def glimpse(g: Gen) -> None:
    shape = _shape(g)
    noise = g.choice(["zero", "zero", "zero", "uniform", "gaussian"])
    offsets = g.floats([shape[0], 2], -1, 1) * (1 if g.attr("normalized") else 3)
    g.op(g.floats(shape), _size(g), offsets, noise=noise, uniform_noise=noise == "uniform")
    if noise != "zero":
        g.shape_only(0)


@generates(
    "SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox",
    corrupt=False,
)
def sample_box(g: Gen) -> None:
    count, covered = g.dim(high=2), g.choice([0, 0.25, 0.75])
    boxes = np.sort(g.floats([1, count, 2, 2], 0, 1), 2).reshape(1, count, 4)
    inputs = [[g.integer(1, 120), g.integer(1, 120), 3], boxes, covered, g.ints([2], 0, 99)]
    attrs: dict[str, Any] = {
        "seed": g.integer(1, 99),
        "min_object_covered": covered,
        "area_range": g.choice([[0.125, 1], [0.25, 0.5]]),
        "aspect_ratio_range": g.choice([[0.75, 1.25], [0.5, 3]]),
        "max_attempts": g.choice([1, 20]),
    }
    attrs = {name: value for name, value in attrs.items() if name in g.signature.attrs}
    g.op(*inputs[: len(g.signature.inputs)], **attrs)


@generates("RandomCrop", corrupt=False)
def random_crop(g: Gen) -> None:
    x = g.tensor(_shape(g)[1:])
    g.op(x, [g.integer(1, n) for n in x.shape[:2]], seed=g.integer(1, 99))
