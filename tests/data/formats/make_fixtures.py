"""Writes the files beside it with TensorFlow 2.19, NumPy and Pillow.

images.txt has one call on each line, and after "=>" what TensorFlow answered: "error", or a dtype,
a shape and a checksum of the values.
"""

import io
import itertools
import os
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import tensorflow as tf
from PIL import Image

ops = tf.raw_ops
HEIGHT, WIDTH = 35, 21


def pixels(channels: int, top: int = 256) -> Any:
    y, x, c = np.indices((HEIGHT, WIDTH, channels))
    values = (y * 5 + x * (7 + 3 * c) + c * 60) * (1 if top == 256 else 251) % top
    return values.astype(np.uint8 if top == 256 else np.uint16)


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def interlaced_png() -> bytes:
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in pixels(3)[y::dy, x::dx]]
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 1),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)),
        b"IEND",
    ]
    framed = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def image_files() -> dict[str, bytes]:
    rgb, rgba = Image.fromarray(pixels(3)), Image.fromarray(pixels(4))
    grey, palette = rgb.convert("L"), rgb.quantize(13)
    frames = [palette.copy(), palette.copy()]
    frames[0].paste(3, (2, 3, 9, 11))
    frames[1].paste(5, (6, 20, 15, 30))
    cmyk = saved(Image.frombytes("CMYK", rgba.size, rgba.tobytes()), "JPEG")
    transform = cmyk.index(b"Adobe") + 11
    files = {
        "rgb.jpg": saved(rgb, "JPEG"),
        "grey.jpg": saved(grey, "JPEG"),
        "progressive.jpg": saved(rgb, "JPEG", progressive=True, subsampling=1),
        "cmyk.jpg": cmyk,
        "ycck.jpg": cmyk[:transform] + b"\2" + cmyk[transform + 1 :],
        "plain_cmyk.jpg": cmyk.replace(b"Adobe", b"Other"),
        "rgb.png": saved(rgb, "PNG", transparency=(0, 60, 120)),
        "rgba.png": saved(rgba, "PNG"),
        "grey_alpha.png": saved(rgba.convert("LA"), "PNG"),
        "one_bit.png": saved(grey.convert("1"), "PNG"),
        "palette.png": saved(palette, "PNG"),
        "palette_alpha.png": saved(palette, "PNG", transparency=2),
        "deep.png": ops.EncodePng(image=pixels(3, 65536)).numpy(),
        "interlaced.png": interlaced_png(),
        "still.gif": saved(palette, "GIF", transparency=2),
        "animated.gif": saved(palette, "GIF", save_all=True, append_images=frames),
        "rgb.bmp": saved(rgb.crop((0, 0, 5, 3)), "BMP"),
        "rgba.bmp": saved(rgba.crop((0, 0, 5, 3)), "BMP"),
        "grey.bmp": saved(grey.crop((0, 0, 5, 3)), "BMP"),
    }
    for name in ["rgb.jpg", "progressive.jpg", "rgb.png", "rgb.bmp"]:
        files["cut_" + name] = files[name][: -min(60, len(files[name]) // 4)]
    return files


def answer(op: Callable[..., Any], **arguments: Any) -> str:
    try:
        result = op(**arguments)
    except tf.errors.InvalidArgumentError:
        return "error"
    data = result.numpy() if result.dtype == tf.string else result.numpy().tobytes()
    checksum = 0
    for byte in data:
        checksum = (checksum * 31 + byte) % 2**32
    return f"{result.dtype.name}[{','.join(map(str, result.shape))}] {checksum}"


def jpeg_calls(name: str, data: bytes) -> list[str]:
    lines = []
    variants: list[dict[str, Any]] = [{"ratio": 2}, {"ratio": 8}, {"fancy_upscaling": False}]
    variants += [{"dct_method": "INTEGER_ACCURATE"}, {"try_recover_truncated": True}]
    variants += [{"acceptable_fraction": 0.25}, {"acceptable_fraction": 0.99}]
    variants += [{"crop_window": w} for w in ([3, 17, 20, 4], [18, 2, 17, 14], [0, 0, 36, 1])]
    for variant in variants:
        op = ops.DecodeAndCropJpeg if "crop_window" in variant else ops.DecodeJpeg
        ((key, value),) = variant.items()
        text = " ".join(map(str, value)) if isinstance(value, list) else value
        lines.append(f"jpeg {name} {key} {text} => {answer(op, contents=data, **variant)}")
    return lines


def write_images() -> None:
    lines = []
    for name, data in image_files().items():
        Path(name).write_bytes(data)
        cases = [(channels, "uint8", 1) for channels in (0, 1, 3, 4)]
        for channels, dtype, expand in [*cases, (0, "uint16", 0), (0, "float32", 1)]:
            options = {"channels": channels, "dtype": dtype, "expand_animations": bool(expand)}
            result = answer(ops.DecodeImage, contents=data, **options)
            lines.append(f"image {name} {channels} {dtype} {expand} => {result}")
        if name.endswith(".jpg"):
            lines += jpeg_calls(name, data)
    for channels, flag in itertools.product((1, 3), (0, 1)):
        flags = dict.fromkeys(("progressive", "optimize_size"), bool(flag))
        result = answer(
            ops.EncodeJpeg,
            image=pixels(channels),
            chroma_downsampling=not flag,
            xmp_metadata="x" * flag,
            **flags,
        )
        lines.append(f"encode_jpeg - {channels} {flag} => {result}")
    Path("images.txt").write_text("\n".join(lines) + "\n")


def write_arrays() -> None:
    table = np.arange(6).reshape(2, 3)
    codes = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "c8", "c16"]
    arrays = {order + code: table.astype(order + code) for code in codes for order in "<>"}
    np.savez_compressed("numbers.npz", fortran=np.asfortranarray(table), **arrays)
    words = ["", "a\0b", "größe"]
    encoded = [word.encode() for word in words]
    np.savez("words.npz", bytes=encoded, text=words, swapped=np.array(words, ">U5"))
    np.save("objects.npy", np.array([None]))
    for version in (1, 3):
        with open(f"version{version}.npy", "wb") as file:
            np.lib.format.write_array(file, np.array([1.5, -2], np.float32), (version, 0))


def write_casts() -> None:
    edges = [0, -0.0, 1e-9, 6e-8, 1e-5, 0.002, 0.3, 1.0625, 1.1875, -7.9, 29, 31, 247, 449, 465]
    values = np.array([*edges, 2049, 2051, 61439, 65519, 65520, 3.4e38, -np.inf], np.float32)
    eights = ["e5m2", "e5m2fnuz", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz"]
    names = ["float16", "bfloat16", *("float8_" + name for name in eights)]
    with np.errstate(over="ignore"):
        rounded = {n: values.astype(getattr(ml_dtypes, n, n)).astype(np.float32) for n in names}
    np.savez_compressed("casts.npz", float32=values, **rounded)


def write_checkpoints() -> None:
    table = np.arange(600, dtype=np.float32).reshape(200, 3) % 7
    words = tf.constant(["", "a\0b", "x" * 200])
    parts = [
        (["table", "words"], ["200 3 0,70:-", ""], [table[:70], words]),
        (["table", "step"], ["200 3 70,130:-", ""], [table[70:], tf.constant(-5, tf.int64)]),
    ]
    for i, (names, slices, data) in enumerate(parts):
        ops.SaveV2(prefix=f"part{i}", tensor_names=names, shape_and_slices=slices, tensors=data)
        path = f"v1-0000{i}-of-00002"
        ops.SaveSlices(filename=path, tensor_names=names, shapes_and_slices=slices, data=data)
    ops.MergeV2Checkpoints(checkpoint_prefixes=["part0", "part1"], destination_prefix="v2")


def write_streams() -> None:
    for compression in ["", "ZLIB", "GZIP"]:
        with tf.io.TFRecordWriter(f"{compression.lower() or 'plain'}.tfrecord", compression) as out:
            for record in [b"first", b"", b"x" * 300]:
                out.write(record)
    audio = [[0.0, 0.5], [-1.0, 1.0], [0.25, -2.0]]
    Path("stereo.wav").write_bytes(ops.EncodeWav(audio=audio, sample_rate=8000).numpy())


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    write_images()
    write_arrays()
    write_casts()
    write_checkpoints()
    write_streams()
