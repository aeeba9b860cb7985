"""Convolutions, pools, normalisations and matrix products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tools.oracle import Gen, dtypes, generates


@dataclass
class Sliding:
    """A window over images, with the channels last."""

    image: list[int]
    taps: list[int]
    output: list[int]
    attrs: dict[str, Any]


def sliding(g: Gen, *, dilates: str = "", same_strides: bool = False) -> Sliding:
    rank = 3 if "3D" in g.name or "Volume" in g.name else 2
    padding = g.attr("padding")
    if g.name == "Conv" and padding != "EXPLICIT":
        rank = g.integer(2, 3)
    taps = [g.integer(1, 3) for _ in range(rank)]
    strides = [g.choice([1, 1, 2, 2, 3]) for _ in range(rank)]
    strides = strides[:1] * rank if same_strides else strides
    if (rank == 3 or g.name.startswith("Fused")) and padding == "SAME":
        # With longer strides, these kernels of TensorFlow's pad by a negative amount.
        strides = [min(stride, k + 1) for stride, k in zip(strides, taps, strict=True)]
    rates = [g.integer(1, 2) if dilates and g.chance(0.4) else 1 for _ in range(rank)]
    spans = [(k - 1) * rate + 1 for k, rate in zip(taps, rates, strict=True)]
    image = [g.dim(1, 6 - rank) + (0 if padding == "SAME" else span - 1) for span in spans]
    explicit = padding == "EXPLICIT"
    pads = [[g.integer(0, k - 1) if explicit else 0 for _ in range(2)] for k in taps]
    output = [
        -(-(size if padding == "SAME" else size + sum(pad) - span + 1) // stride)
        for size, pad, span, stride in zip(image, pads, spans, strides, strict=True)
    ]
    attrs: dict[str, Any] = {"strides": [1, *strides, 1]}
    if "data_format" in g.signature.attrs and g.name != "Conv":
        attrs["data_format"] = "NHWC" if rank == 2 else "NDHWC"
    if dilates:
        attrs[dilates] = [1, *rates, 1]
    if explicit:
        attrs["explicit_paddings"] = [0, 0, *(side for pad in pads for side in pad), 0, 0]
    return Sliding(image, taps, output, attrs)


@generates("MatMul SparseMatMul", tolerance=1e-5)
def matmul(g: Gen) -> None:
    m, k, n = g.dim(), g.dim(), g.dim()
    first, second = ("T", "T") if g.name == "MatMul" else ("Ta", "Tb")
    a = g.tensor([k, m] if g.attr("transpose_a") else [m, k], dtype=first, special=False)
    g.op(a, g.tensor([n, k] if g.attr("transpose_b") else [k, n], dtype=second, special=False))


@generates("BatchMatMul BatchMatMulV2 BatchMatMulV3", tolerance=1e-5)
def batch_matmul(g: Gen) -> None:
    m, k, n = g.dim(), g.dim(), g.dim()
    left, right = g.broadcastable(2, (0, 2))
    right = left if g.name == "BatchMatMul" else right
    first, second = ("Ta", "Tb") if g.name.endswith("V3") else ("T", "T")
    x = g.tensor(left + ([k, m] if g.attr("adj_x") else [m, k]), dtype=first, special=False)
    g.op(x, g.tensor(right + ([n, k] if g.attr("adj_y") else [k, n]), dtype=second, special=False))


@generates(
    "Conv2D Conv3D DepthwiseConv2dNative Conv2DBackpropInput",
    "Conv2DBackpropFilter Conv3DBackpropInput Conv3DBackpropInputV2",
    "Conv3DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter Conv",
    tolerance=1e-5,
)
def convolution(g: Gen) -> None:
    depthwise = g.name.startswith("Depthwise")
    dilates = g.name == "Conv2D"
    window = sliding(g, dilates="dilations" if dilates else "", same_strides=depthwise)
    groups = g.choice([1, 1, 2]) if g.name == "Conv2D" else 1
    # For an empty batch TensorFlow leaves a depthwise filter's gradient uninitialised.
    batch, inputs, outputs = g.dim(int(depthwise), 2), g.dim(1), g.dim(1) * groups
    if "16" in g.dtype():
        inputs, outputs = min(inputs, 3), min(outputs, 4)  # TensorFlow rounds each partial sum.
    if depthwise:
        outputs = g.integer(1, 2)
    x = g.tensor([batch, *window.image, inputs * groups], -2, 2)
    weights = g.tensor([*window.taps, inputs, outputs], -2, 2)
    dy = g.tensor([batch, *window.output, inputs * outputs if depthwise else outputs], -2, 2)
    if g.name == "Conv":
        window.attrs["data_format"] = "CHANNELS_LAST"
    operands = {
        "input": x,
        "filter": weights,
        "input_sizes": list(x.shape),
        "filter_sizes": list(weights.shape),
        "out_backprop": dy,
    }
    g.op(*(operands[arg.name] for arg in g.signature.inputs), **window.attrs)


@generates(
    "MaxPool MaxPoolV2 MaxPool3D MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad MaxPoolGradGrad",
    "MaxPoolGradGradV2 MaxPool3DGradGrad MaxPoolWithArgmax MaxPoolGradWithArgmax",
    "AvgPool AvgPool3D AvgPoolGrad AvgPool3DGrad",
    tolerance=1e-6,
)
def pool(g: Gen) -> None:
    window = sliding(g)
    batch, channels = g.dim(int("Argmax" in g.name or "GradGrad" in g.name), 2), g.dim(1)
    shape = [batch, *window.image, channels]
    x = g.tensor(shape, special=False)
    if g.name.startswith("MaxPool3D") or (x.size < 100 and g.chance()):
        # No ties: finite differences need none, and TensorFlow's 3-D kernels differ on them.
        if x.size > 256:
            return
        x = np.reshape(g.permutation(x.size), shape) - x.size // 2
        x = dtypes.cast(x, g.dtype())
    dy = g.tensor(shape if "GradGrad" in g.name else [batch, *window.output, channels], -4, 4)
    attrs = {**window.attrs, "ksize": [1, *window.taps, 1], "padding": g.attr("padding")}
    sizes = [attrs.pop("ksize"), attrs.pop("strides")] if g.name.endswith("V2") else []
    if "Grad" not in g.name:
        g.op(x, *sizes, **attrs)
    elif g.name.startswith("Avg"):
        g.op(shape, dy, **attrs)
    elif g.name.endswith("Argmax"):
        attrs["include_batch_in_index"] = g.attr("include_batch_in_index")
        g.op(x, dy, g.call("MaxPoolWithArgmax", x, **attrs)[1], **attrs)
    else:
        g.op(x, g.call(g.name.replace("Grad", ""), x, *sizes, **attrs), dy, *sizes, **attrs)


@generates("BiasAdd BiasAddV1 BiasAddGrad", tolerance=1e-6)
def bias(g: Gen) -> None:
    first = g.name != "BiasAddV1" and g.attr("data_format") == "NCHW"
    x = g.tensor(rank=(3 if first else 2, 5), special=False)
    if g.name == "BiasAddGrad":
        g.op(x)
    else:
        g.op(x, g.tensor([x.shape[1 if first else -1]]))


@generates("Softmax LogSoftmax", tolerance=1e-6)
def softmax(g: Gen) -> None:
    g.op(g.tensor(rank=(1, 3)))


@generates("SoftmaxCrossEntropyWithLogits", tolerance=1e-5)
def cross_entropy(g: Gen) -> None:
    shape = g.shape(2)
    g.op(g.tensor(shape, -4, 4), g.tensor([1, shape[1]] if g.chance(0.2) else shape, 0, 1))


@generates("SparseSoftmaxCrossEntropyWithLogits", tolerance=1e-5)
def sparse_cross_entropy(g: Gen) -> None:
    x = g.tensor(g.shape(2), -4, 4)
    g.op(x, g.indices(x.shape[:1], x.shape[1]))


@generates("LRN LRNGrad", tolerance=1e-5)
def local_response(g: Gen) -> None:
    x = g.tensor([g.dim(0, 2), g.dim(1, 2), g.dim(1, 2), g.dim(1)], -2, 2)
    attrs: dict[str, Any] = {
        "depth_radius": g.integer(0, 3),
        "bias": g.real(1, 2),
        "alpha": g.real(0.25, 1),
        "beta": g.choice([0.5, 0.75, 1.0, 0.3]),
    }
    if g.name == "LRN":
        g.op(x, **attrs)
    else:
        g.op(g.tensor(x.shape, -2, 2), x, g.call("LRN", x, **attrs), **attrs)


@generates(
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
    "FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3",
    tolerance=2e-5,
)
def batch_norm(g: Gen) -> None:
    layout, training = g.attr("data_format"), g.attr("is_training")
    x = g.tensor(g.shape(len(layout), 1, 3), -4, 4)
    channels = [x.shape[layout.index("C")]]
    scale, offset, mean = (g.floats(channels) for _ in range(3))
    variance = g.floats(channels, 0.5, 2)
    if "Grad" not in g.name:
        factor = g.choice([1.0, 0.25])
        g.op(x, scale, offset, mean, variance, epsilon=0.125, exponential_avg_factor=factor)
        # What the reserved outputs hold is each kernel's own business.
        g.ignore(*range(3 + 2 * training, len(g.signature.outputs)))
        return
    if training:
        others = tuple(i for i, axis in enumerate(layout) if axis != "C")
        mean, variance = x.astype(float).mean(others), x.astype(float).var(others)
    reserve = [0.0] if g.name.endswith("V3") else []
    g.op(g.tensor(x.shape, -2, 2), x, scale, mean, variance, *reserve, epsilon=0.125)


@generates("Einsum", tolerance=1e-5)
def einsum(g: Gen) -> None:
    sizes = {label: g.dim(0, 3) for label in "abcde"}
    count = g.choice([1, 2, 2, 2])
    subscripts, operands = [], []
    for batch in g.broadcastable(count, (0, 2)):
        labels = [g.choice("abcde") for _ in range(g.integer(0, 3))]
        shape = [sizes[label] for label in labels]
        if g.chance(0.3):
            at = g.integer(0, len(labels))
            labels.insert(at, "...")
            shape[at:at] = batch
        subscripts.append(labels)
        operands.append(g.tensor(shape, -2, 2))
    used = sorted({label for labels in subscripts for label in labels})
    output = [used[i] for i in g.permutation(len(used)) if used[i] == "..." or g.chance(0.7)]
    g.op(operands, equation=",".join(map("".join, subscripts)) + "->" + "".join(output))


@generates("ExtractImagePatches ExtractVolumePatches")
def patches(g: Gen) -> None:
    window = sliding(g, dilates="rates" if "Image" in g.name else "")
    x = g.tensor([g.dim(0, 2), *window.image, g.dim(1, 2)])
    g.op(x, ksizes=[1, *window.taps, 1], **window.attrs)


@generates("Dilation2D Dilation2DBackpropInput Dilation2DBackpropFilter")
def dilation(g: Gen) -> None:
    window = sliding(g, dilates="rates" if g.attr("padding") == "VALID" else "")
    window.attrs.setdefault("rates", [1, 1, 1, 1])
    batch, channels = g.dim(1, 2), g.dim(1, 3)
    operands = [
        g.tensor(shape, -4, 4)
        for shape in (
            [batch, *window.image, channels],
            [*window.taps, channels],
            [batch, *window.output, channels],
        )
    ]
    g.op(*operands[: len(g.signature.inputs)], **window.attrs)


@generates("FusedPadConv2D FusedResizeAndPadConv2D", tolerance=1e-5)
def padded_convolution(g: Gen) -> None:
    window = sliding(g)
    channels = g.dim(1, 3)
    pads = [
        [0, 0],
        *([g.integer(0, min(2, size - 1)) for _ in "ab"] for size in window.image),
        [0, 0],
    ]
    weights = g.tensor([*window.taps, channels, g.dim(1, 3)], -2, 2)
    if g.name == "FusedPadConv2D":
        g.op(g.tensor([1, *window.image, channels], -2, 2), pads, weights, **window.attrs)
    else:
        if g.dtype() == "float64":
            g.tolerate(1)  # Which scales to 1e-5: both sides interpolate with float32 weights.
        x = g.tensor([1, g.dim(1), g.dim(1), channels], -2, 2)
        g.op(x, window.image, pads, weights, **window.attrs)


@generates("CTCLoss CTCGreedyDecoder CTCBeamSearchDecoder", tolerance=1e-5)
def ctc(g: Gen) -> None:
    steps, batch, classes = g.dim(1), g.dim(1, 3), g.integer(2, 4)
    if g.dtype() == "float64":
        g.tolerate(0.1)  # Which scales to 1e-6: TensorFlow adds probabilities in float32.
    logits = np.round(g.rng.normal(size=[steps, batch, classes]) * 2, 3)
    lengths = g.ints([batch], max(1, steps - 2), steps)
    if g.name == "CTCGreedyDecoder":
        g.op(logits, lengths, blank_index=g.integer(-classes, classes - 1))
    elif g.name == "CTCBeamSearchDecoder":
        width = g.integer(1, 6)
        g.op(logits, lengths, beam_width=width, top_paths=g.integer(1, min(2, width)))
    else:
        places = [[row, i] for row in range(batch) for i in range(g.integer(1, (steps + 1) // 2))]
        labels = g.ints([len(places)], 0, classes - 2)
        g.op(logits, np.reshape(places, [-1, 2]), labels, lengths)


@generates(
    "LSTMBlockCell BlockLSTM BlockLSTMV2 LSTMBlockCellGrad BlockLSTMGrad BlockLSTMGradV2",
    "GRUBlockCell GRUBlockCellGrad",
    tolerance=2e-5,
)
def recurrent(g: Gen) -> None:
    batch, inputs, cells = g.dim(1, 2), g.dim(1, 3), g.dim(1, 3)
    steps = [g.dim(1, 3)] if g.name.startswith("Block") else []
    shapes = {"x": [*steps, batch, inputs], "cs_prev": [batch, cells], "h_prev": [batch, cells]}
    shapes |= {name: [cells] for name in ("wci", "wcf", "wco")}
    for suffix, gates in (("", 4), ("_ru", 2), ("_c", 1)):
        shapes |= {"w" + suffix: [inputs + cells, gates * cells], "b" + suffix: [gates * cells]}
    operands: list[object] = [
        steps[0]
        if arg.name == "seq_len_max"
        else g.tensor(shapes.get(arg.name, [*steps, batch, cells]), -1, 1)
        for arg in g.signature.inputs
    ]
    if g.name == "BlockLSTMV2":
        # In a block only results are compared. TensorFlow's gradient is wrong: it takes the gates
        # in the first version's order.
        operands[0] = g.call("Identity", np.array(steps[0], np.int64))
    attrs = {"forget_bias": g.real(0, 1), "cell_clip": g.choice([-1.0, 0.0, 0.75, 3.0])}
    g.op(*operands, **{name: value for name, value in attrs.items() if name in g.signature.attrs})


@generates(
    "FractionalMaxPool FractionalAvgPool FractionalMaxPoolGrad FractionalAvgPoolGrad",
    tolerance=1e-6,
)
def fractional_pool(g: Gen) -> None:
    x = g.tensor([g.dim(1, 2), g.integer(3, 7), g.integer(3, 5), g.dim(1, 2)], special=False)
    ratios = [1.0, g.choice([1.0, 1.5, 2.5]), g.choice([1.25, 1.5, 2.0]), 1.0]
    attrs = {"pooling_ratio": ratios, "deterministic": True, "seed": g.integer(1, 99), "seed2": 2}
    if not g.name.endswith("Grad"):
        g.op(x, **attrs)
        return
    y = g.call(g.name.removesuffix("Grad"), x, overlapping=g.attr("overlapping"), **attrs)
    dy = g.tensor([int(size / ratio) for size, ratio in zip(x.shape, ratios, strict=True)], -4, 4)
    g.op(*([x, y] if "Max" in g.name else [list(x.shape)]), dy, y[1], y[2])
