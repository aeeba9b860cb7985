"""Elementwise ops, reductions, scans, segments, orderings and histograms."""

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.dtypes import Array


@generates(
    "Abs Neg Sign Square Floor Ceil Rint Round IsNan IsInf IsFinite LogicalNot Invert",
    "PopulationCount Real Imag Conj Relu Relu6",
)
def exact_unary(g: Gen) -> None:
    if g.name == "Round" and "int" in g.dtype():
        g.known("TensorFlow rounds some integers to 0")
    g.op(operand(g, g.shape()))


@generates(
    "Reciprocal Inv Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh",
    "Asinh Acosh Atanh Sigmoid Elu Selu Softplus Softsign Angle ComplexAbs L2Loss Erf Erfc",
    "Lgamma Digamma Dawsn Expint FresnelCos FresnelSin Spence BesselI0 BesselI0e BesselI1",
    "BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1",
    tolerance=2e-6,
)
def unary(g: Gen) -> None:
    if "complex" in g.dtype():
        # Off the axes, where the poles and branch cuts are.
        x = g.tensor(special=False)
        g.op(x + (0.0625 + 0.0625j))
    else:
        x = g.tensor(None, 0.1, g.choice([1, 4, 60])) if g.chance(0.4) else g.tensor()
        g.op(x)
        if g.name == "BesselI1" and (x == 0).any():
            g.known_gradient("TensorFlow takes the slope at 0 for 1, not 1/2")
        if g.name == "BesselY1" and (x == 0).any():
            g.known("TensorFlow gives NaN for the pole at 0 in some precisions")


@generates("Erfinv Ndtri", tolerance=2e-6)
def quantile(g: Gen) -> None:
    g.op(g.tensor(None, -1 if g.name == "Erfinv" else 0, 1, special=True))


@generates("LeakyRelu")
def leaky_relu(g: Gen) -> None:
    g.op(g.tensor(), alpha=g.real(-1, 2))


@generates("LeakyReluGrad")
def leaky_relu_grad(g: Gen) -> None:
    x = g.tensor()
    g.op(x, g.tensor(x.shape), alpha=g.real(-1, 2))


@generates("CheckNumerics CheckNumericsV2")
def check_numerics(g: Gen) -> None:
    g.op(g.tensor(), message="here")


def operand(g: Gen, shape: list[int]) -> Array:
    """Libraries disagree about complex arithmetic on infinities, so there are none."""
    return g.tensor(shape, special="complex" not in g.dtype())


def skip_unconjugated_gradient(g: Gen) -> None:
    if "complex" in g.dtype():
        g.known_gradient("TensorFlow's complex gradient lacks a conjugation")


def divisor(g: Gen, shape: list[int]) -> Array:
    x = operand(g, shape)
    return x if "complex" not in g.dtype() and g.chance(0.15) else np.where(x == 0, 1, x)


@generates(
    "Add AddV2 Sub Mul MulNoNan SquaredDifference Maximum Minimum Equal NotEqual Less LessEqual",
    "Greater GreaterEqual LogicalAnd LogicalOr BitwiseAnd BitwiseOr BitwiseXor LeftShift",
    "RightShift Complex NextAfter Atan2 DivNoNan",
)
def binary(g: Gen) -> None:
    g.op(*(operand(g, shape) for shape in g.broadcastable()))


@generates("Div RealDiv FloorDiv TruncateDiv Mod FloorMod TruncateMod Xdivy")
def division(g: Gen) -> None:
    x, y = g.broadcastable()
    g.op(operand(g, x), divisor(g, y))


@generates("Pow Xlogy Xlog1py", tolerance=1e-5)
def power(g: Gen) -> None:
    if "complex" in g.dtype() or g.chance(0.7):
        g.op(*(g.tensor(shape, 0.25, 3) for shape in g.broadcastable()))
    else:
        binary(g)


@generates("Igamma Igammac IgammaGradA RandomGammaGrad Zeta Polygamma", tolerance=1e-5)
def special_binary(g: Gen) -> None:
    a, x = g.broadcastable()
    first = g.ints(a, 0, 4) if g.name == "Polygamma" else g.tensor(a, 0.1, 6)
    g.op(first, g.tensor(x, 0.1, 6))


@generates("Betainc", tolerance=1e-5)
def betainc(g: Gen) -> None:
    shape = g.shape()
    g.op(*(g.tensor(shape if g.chance(0.7) else [], 0.05, high) for high in (5, 5, 0.95)))


@generates(
    "ReciprocalGrad InvGrad SqrtGrad RsqrtGrad TanhGrad SigmoidGrad ReluGrad Relu6Grad EluGrad",
    "SeluGrad SoftplusGrad SoftsignGrad Cross",
    tolerance=1e-6,
)
def same_shapes(g: Gen) -> None:
    if g.name in ("ReciprocalGrad", "InvGrad"):
        skip_unconjugated_gradient(g)
    shape = [*g.shape((0, 2)), 3] if g.name == "Cross" else g.shape()
    x = g.tensor(shape, special=False)
    g.op(np.where(x == 0, 1, x), g.tensor(shape, -8, 8))


@generates("ApproximateEqual")
def approximate_equal(g: Gen) -> None:
    x = g.tensor()
    g.op(x, g.tensor(x.shape), tolerance=g.real(0, 3))


@generates("ClipByValue")
def clip(g: Gen) -> None:
    x = g.tensor(dtype=g.dtype(among=["float16", "float32", "float64", "int8", "int32", "int64"]))
    g.op(x, g.tensor(g.choice([x.shape, []]), -3, 0), g.tensor(g.choice([x.shape, []]), 1, 3))


@generates("AddN AccumulateNV2", tolerance=1e-6)
def add_n(g: Gen) -> None:
    shape = g.shape()
    inputs = [g.tensor(shape, special=False) for _ in range(g.integer(1, 4))]
    if g.name == "AddN":
        g.op(inputs)
    else:
        g.dtype(among=["float32", "float64", "int32"])
        g.op(inputs, shape=shape)


@generates("Select")
def select(g: Gen) -> None:
    t = g.tensor()
    g.op(g.bools(g.choice([[], t.shape[:1], t.shape])), t, g.tensor(t.shape))


@generates("SelectV2")
def select_v2(g: Gen) -> None:
    condition, t, e = g.broadcastable(3)
    g.op(g.bools(condition), g.tensor(t), g.tensor(e))


@generates("Cast")
def cast(g: Gen) -> None:
    floats = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
    types = [*floats, "bool", "int8", "uint8", "int16", "uint16", "int32", "int64", "uint64"]
    source, target = g.choice(types), g.choice(types)
    x = g.tensor(None, 0 if target.startswith("u") else -9, 9, dtype=source)
    g.op(x / 3 if source in floats else x, SrcT=source, DstT=target)


@generates("Range", tolerance=1e-6)
def arange(g: Gen) -> None:
    if "float16" in g.dtype():
        g.known("TensorFlow refuses half types when they are constants")
    start, limit, delta = g.tensor([], -4, 4), g.tensor([], -4, 4), g.tensor([], 0.25, 3)
    g.op(start, limit, -delta if (limit < start) == g.chance(0.95) else delta)


@generates("LinSpace", tolerance=1e-6)
def linspace(g: Gen) -> None:
    g.op(g.tensor([], -4, 4), g.tensor([], -4, 4), g.integer(0, 6))


@generates("BroadcastArgs BroadcastGradientArgs")
def broadcast_args(g: Gen) -> None:
    g.op(*g.broadcastable())


@generates("Sum Mean Prod Min Max All Any EuclideanNorm", tolerance=1e-5)
def reduction(g: Gen) -> None:
    x = operand(g, g.shape((0, 5), high=3)) if g.name in ("Min", "Max") else g.tensor(None, -2, 2)
    g.op(x, g.axis(x.ndim) if g.chance(0.2) else g.axes(x.ndim))


@generates("ArgMax ArgMin Cumsum Cumprod CumulativeLogsumexp", tolerance=1e-5)
def along_axis(g: Gen) -> None:
    x = g.tensor(None, -2, 2, rank=(1, 4), special=g.name.startswith("Arg"))
    g.dtype("Tidx", ["int32", "int64"])  # TensorFlow reads past the end of an int16 axis.
    g.op(x, g.axis(x.ndim))


def sorted_ids(g: Gen, count: int) -> Array:
    return np.sort(g.ints([count], 0, 3))


@generates("SegmentSum SegmentMean SegmentProd SegmentMin SegmentMax", tolerance=1e-5)
def segment(g: Gen) -> None:
    if g.name == "SegmentProd":
        skip_unconjugated_gradient(g)
    x = g.tensor(None, -2, 2, rank=(1, 3))
    g.op(x, sorted_ids(g, len(x)))


@generates(
    "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax",
    "SegmentSumV2 SegmentProdV2 SegmentMinV2 SegmentMaxV2",
    tolerance=1e-5,
)
def counted_segment(g: Gen) -> None:
    if g.name == "UnsortedSegmentProd":
        skip_unconjugated_gradient(g)
    x = g.tensor(None, -2, 2, rank=(1, 3))
    if g.name.endswith("V2"):
        g.op(x, sorted_ids(g, len(x)), 4)
        g.known("TensorFlow has no CPU kernel")
    else:
        g.op(x, g.indices(x.shape[: g.integer(0, x.ndim)], 3), 3)


@generates(
    *(
        f"SparseSegment{combiner}{form}"
        for combiner in ("Sum", "Mean", "SqrtN")
        for form in ("", "WithNumSegments", "Grad", "GradV2")
    ),
    tolerance=1e-5,
)
def sparse_segment(g: Gen) -> None:
    x, count = g.tensor(None, -2, 2, rank=(1, 3)), g.dim()
    if "Grad" in g.name:
        if count == 0:
            g.known("without indices TensorFlow leaves the result uninitialised")
        g.op(x, g.indices([count], 4), np.sort(g.indices([count], len(x), valid=True)), 4)
    else:
        segments = [g.integer(3, 5)] if "Num" in g.name else []
        g.op(x, g.indices([count], len(x)), sorted_ids(g, count), *segments)


@generates("TopK TopKV2 NthElement")
def top_k(g: Gen) -> None:
    x = g.tensor([*g.shape((0, 2)), g.choice([g.dim(), g.dim(1, 4) ** 3])], special=False)
    k = g.integer(0, min(x.shape[-1], 4))
    if g.name == "NthElement":
        g.op(x, k)
    elif g.name == "TopK":
        g.op(x, k=k, sorted=True)
        g.known("TensorFlow no longer runs this version")
    else:
        g.op(x, k, sorted=True)


@generates("InTopK InTopKV2")
def in_top_k(g: Gen) -> None:
    x = g.tensor(rank=2, dtype="float32")
    targets, k = g.indices([len(x)], x.shape[1]), g.integer(0, 3)
    if g.name == "InTopK":
        g.op(x, targets, k=k)
    else:
        g.op(x, targets, k)


@generates("LowerBound UpperBound")
def bound(g: Gen) -> None:
    x = np.sort(g.ints(g.shape(2), 0, 6))
    g.op(x, g.ints([len(x), g.dim()], 0, 7))


@generates("Bincount DenseBincount SparseBincount RaggedBincount")
def bincount(g: Gen) -> None:
    indices, _, dense_shape = g.sparse(g.shape((1, 2), low=1))
    shape = g.shape((1, 2)) if g.name == "DenseBincount" else [len(indices)]
    values, size = g.ints(shape, 0, 5), g.integer(0, 5)
    weights = g.tensor(g.choice([shape, [0]]), special=False)
    if g.name == "SparseBincount":
        g.op(indices, values, dense_shape, size, weights)
    elif g.name == "RaggedBincount":
        g.op(g.row_splits(len(values), g.dim(1)), values, size, weights)
    else:
        g.op(values, size, weights)


@generates("HistogramFixedWidth")
def histogram(g: Gen) -> None:
    g.op(g.tensor(special=False), [g.integer(-3, 0), g.integer(0, 4)], g.integer(1, 5))


@generates("Bucketize")
def bucketize(g: Gen) -> None:
    g.op(g.tensor(), boundaries=sorted(g.floats([g.dim()])))
