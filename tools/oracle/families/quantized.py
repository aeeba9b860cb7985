"""Quantizing, simulated quantization, and arithmetic on codes."""

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array
from tools.oracle.values import Dims

LIMITS = {
    "quint8": (0, 255),
    "qint8": (-128, 127),
    "quint16": (0, 65535),
    "qint16": (-32768, 32767),
    "qint32": (-(2**31), 2**31 - 1),
}


def codes(g: Gen, shape: Dims, attr: str) -> Array:
    return g.ints(shape, *LIMITS[g.dtype(attr)])


def bounds(g: Gen, shape: Dims = ()) -> tuple[Array, Array]:
    """A range that usually holds zero."""
    low = g.floats(shape, -6, 0 if g.chance(0.8) else 2) * g.choice([0, 1, 1, 1])
    return low, np.maximum(low, 0) + g.floats(shape, 0.5, 8)


def axis_and_bounds(g: Gen, shape: Dims) -> tuple[int, Array, Array]:
    axis = g.integer(-1, len(shape) - 1)
    return axis, *bounds(g, () if axis < 0 else [shape[axis]])


def values(g: Gen, shape: Dims) -> Array:
    """Some cases are on a grid, so that there are ties to round."""
    return g.ints(shape, -32, 32) / 4 if g.chance(0.3) else g.floats(shape, -8, 8)


@generates("QuantizeV2")
def quantize(g: Gen) -> None:
    shape = g.shape((0, 3), low=1)
    axis, low, high = axis_and_bounds(g, shape)
    if g.attr("mode") == "MIN_FIRST":
        axis, (low, high) = -1, bounds(g)
    if g.dtype("T") == "qint32" and g.attr("mode") != "MIN_FIRST":
        g.known("TensorFlow's highest qint32 code overflows; ours saturates")
    if low.shape == (1,):
        g.known("for one channel TensorFlow gives scalars, against its own shape rule")
    rounding = g.attr("round_mode") if g.attr("mode") == "SCALED" else "HALF_AWAY_FROM_ZERO"
    least = g.choice([0.01, 0.0, 2.0])
    g.op(values(g, shape), low, high, axis=axis, round_mode=rounding, ensure_minimum_range=least)


@generates("Dequantize")
def dequantize(g: Gen) -> None:
    shape = g.shape((0, 3), low=1)
    axis, low, high = axis_and_bounds(g, shape)
    if g.attr("mode") == "MIN_FIRST":
        axis, (low, high) = -1, bounds(g)
    dtype = g.dtype("dtype") if g.attr("mode") == "MIN_COMBINED" else "float32"
    g.op(codes(g, shape, "T"), low, high, axis=axis, dtype=dtype)


@generates("QuantizeAndDequantize")
def round_trip_v1(g: Gen) -> None:
    low, high = bounds(g)
    g.op(values(g, g.shape()), num_bits=g.integer(2, 12), input_min=low, input_max=high)


@generates("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4")
def round_trip(g: Gen) -> None:
    shape = g.shape((0, 3), low=1)
    axis, low, high = axis_and_bounds(g, shape)
    if not shape or (axis >= 0 and g.attr("range_given") and not g.name.endswith("V3")):
        g.known("TensorFlow refuses some scalar inputs and some given ranges along an axis")
    if g.name.endswith("V3"):
        g.op(values(g, shape), low, high, g.integer(2, 12), axis=axis)
    else:
        g.op(values(g, shape), low, high, num_bits=g.integer(2, 12), axis=axis)


@generates("QuantizeAndDequantizeV4Grad")
def round_trip_gradient(g: Gen) -> None:
    shape = g.shape((0, 3), low=1)
    axis, low, high = axis_and_bounds(g, shape)
    g.op(values(g, shape), values(g, shape), low, high, axis=axis)


@generates(
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
    "FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient",
    "FakeQuantWithMinMaxVarsPerChannelGradient",
    tolerance=1e-6,
)
def fake_quant(g: Gen) -> None:
    per_channel = "PerChannel" in g.name
    shape = g.shape((1, 4), low=1) if per_channel else g.shape()
    inputs = [values(g, shape) for _ in range(2 if "Gradient" in g.name else 1)]
    low, high = bounds(g, shape[-1:] if per_channel else ())
    if "Args" in g.name:
        g.op(*inputs, min=low, max=high, num_bits=g.integer(2, 16))
    else:
        used = g.bools(np.shape(low), 0.9)
        g.op(*inputs, low * used, high * used, num_bits=g.integer(2, 16))


@generates("RequantizationRange QuantizeDownAndShrinkRange Requantize")
def requantize(g: Gen) -> None:
    x = codes(g, g.shape(low=1), "Tinput")
    low, high = bounds(g)
    requested = [g.real(-4, 0), g.real(0, 4)] if g.name == "Requantize" else []
    g.op(x, low, high, *requested)


@generates("QuantizedConv2D")
def convolution(g: Gen) -> None:
    channels = g.dim(1, 3) * g.choice([1, 1, 1, 150])
    image = [g.integer(1, 2), g.dim(3, 7), g.dim(3, 7), channels]
    weights = [g.integer(1, 3), g.integer(1, 3), channels, g.dim(1, 20)]
    stride = g.integer(1, 2)
    x, w = codes(g, image, "Tinput"), codes(g, weights, "Tfilter")
    g.op(x, w, *bounds(g), *bounds(g), strides=[1, stride, stride, 1])


@generates("QuantizedMatMul")
def matmul(g: Gen) -> None:
    m, n = g.dim(1, 9), g.dim(1, 20)
    k = g.dim(1, 9) * g.choice([1, 1, 1, 500])
    a = codes(g, [k, m] if g.attr("transpose_a") else [m, k], "T1")
    b = codes(g, [n, k] if g.attr("transpose_b") else [k, n], "T2")
    g.op(a, b, *bounds(g), *bounds(g))


@generates("QuantizedAdd QuantizedMul")
def binary(g: Gen) -> None:
    shape = g.shape((0, 2), low=2)
    shapes = [shape, shape[g.integer(0, len(shape)) :]][:: g.choice([1, -1])]
    g.op(codes(g, shapes[0], "T1"), codes(g, shapes[1], "T2"), *bounds(g), *bounds(g))


@generates("QuantizedBiasAdd")
def bias_add(g: Gen) -> None:
    shape = g.shape((2, 4), low=1)
    g.op(codes(g, shape, "T1"), codes(g, shape[-1:], "T2"), *bounds(g), *bounds(g))


@generates("QuantizedRelu QuantizedRelu6 QuantizedReluX")
def relu(g: Gen) -> None:
    cap = [g.real(0, 4)] if g.name == "QuantizedReluX" else []
    g.op(codes(g, g.shape(), "Tinput"), *cap, *bounds(g), out_type=g.dtype("Tinput"))


@generates("QuantizedReshape")
def reshape(g: Gen) -> None:
    shape = g.shape((1, 3), low=1)
    g.dtype("T", ["quint8", "qint32"])
    g.op(codes(g, shape, "T"), [-1, shape[0]], *bounds(g))


@generates("QuantizedConcat")
def concat(g: Gen) -> None:
    shape = g.shape((1, 3), low=1)
    axis = g.integer(0, len(shape) - 1)
    g.dtype("T", ["quint8", "qint32"])
    shapes = [[*shape[:axis], g.dim(1), *shape[axis + 1 :]] for _ in range(g.integer(2, 3))]
    lows, highs = zip(*(bounds(g) for _ in shapes), strict=True)
    g.op(axis, [codes(g, each, "T") for each in shapes], lows, highs)


@generates("QuantizedMaxPool QuantizedAvgPool")
def pool(g: Gen) -> None:
    x = codes(g, [g.integer(1, 2), g.dim(3, 7), g.dim(3, 7), g.dim(1)], "T")
    ksize, strides = ([1, g.integer(1, 3), g.integer(1, 3), 1] for _ in range(2))
    g.op(x, *bounds(g), ksize=ksize, strides=strides)


@generates("QuantizedResizeBilinear")
def resize(g: Gen) -> None:
    shape = g.shape(4, low=1)
    x = values(g, shape) if g.dtype("T") == "float32" else codes(g, shape, "T")
    if g.dtype("T") == "float32":
        g.tolerate(1e-6)
    half_pixel = not g.attr("align_corners") and g.chance()
    g.op(x, [g.dim(1, 7), g.dim(1, 7)], *bounds(g), half_pixel_centers=half_pixel)


@generates("QuantizedInstanceNorm", tolerance=1e-6)
def instance_norm(g: Gen) -> None:
    g.op(codes(g, g.shape(4, low=1), "T"), *bounds(g), given_y_min=-2.0, given_y_max=1.5)


@generates("QuantizedBatchNormWithGlobalNormalization")
def batch_norm(g: Gen) -> None:
    shape = [*g.shape(3, low=1), g.integer(2, 3)]
    t, mean, variance, beta, gamma = (codes(g, s, "Tinput") for s in [shape] + 4 * [shape[-1:]])
    operands = [t, *bounds(g), mean, *bounds(g), variance, 0.5, 4.0, beta, *bounds(g)]
    g.op(*operands, gamma, *bounds(g), variance_epsilon=0.001)
