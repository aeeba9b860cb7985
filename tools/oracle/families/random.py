"""Random ops. All are seeded, so their numbers must be TensorFlow's."""

import numpy as np

from tools.oracle import Gen, generates

FLOATS = ["float16", "bfloat16", "float32", "float64"]


def draw(g: Gen, **given: object) -> None:
    """Adds the op, with whichever inputs and attrs its kind of generator takes."""
    for index_type in sorted({"shape_dtype", "Tseed"} & set(g.signature.attrs)):
        g.dtype(index_type, ["int32", "int64"])
    names = [arg.name for arg in g.signature.inputs]
    inputs: dict[str, object] = {
        "shape": g.shape((0, 3)),
        "seed": g.ints([2], 0, 999),
        "key": g.ints([1], 0, 2**62),
        "counter": g.ints([2], 0, 2**62),
        "alg": 1,
        "algorithm": 1,
        **given,
    }
    # The oldest of these ops keeps the algorithm in the state.
    words = np.array([1] * (g.name == "StatefulStandardNormal") + list(g.ints([3], -999, 999)))
    state = g.variable(words) if "resource" in names else None
    inputs["resource"] = state
    attrs = {name: g.integer(1, 999) for name in ("seed", "seed2") if name in g.signature.attrs}
    g.op(*(inputs[name] for name in names), **attrs)
    # TensorFlow's binomial op fails to advance a state that shares its memory with a constant.
    if state is not None and g.name != "StatefulRandomBinomial":
        g.read(state)


@generates(
    "RandomUniform StatelessRandomUniform StatelessRandomUniformV2 StatefulUniform",
    "RandomStandardNormal StatelessRandomNormal StatelessRandomNormalV2 StatefulStandardNormal",
    "StatefulStandardNormalV2 TruncatedNormal StatelessTruncatedNormal",
    "StatelessTruncatedNormalV2 StatefulTruncatedNormal",
    tolerance=1e-6,
)
def real(g: Gen) -> None:
    g.dtype("dtype", FLOATS)
    draw(g)


@generates(
    "RandomUniformInt StatelessRandomUniformInt StatelessRandomUniformIntV2 StatefulUniformInt",
    "StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 StatefulUniformFullInt",
    "StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg StatelessRandomGetAlg",
    "RngSkip RngReadAndSkip",
)
def integer(g: Gen) -> None:
    draw(g, minval=g.integer(-5, 5), maxval=g.choice([5, 100, 2**31 - 1]), delta=g.integer(0, 99))


@generates("NonDeterministicInts")
def unseeded(g: Gen) -> None:
    draw(g)
    g.shape_only(0)


@generates("RandomShuffle StatelessShuffle")
def shuffle(g: Gen) -> None:
    draw(g, value=g.tensor())


@generates("Multinomial StatelessMultinomial")
def multinomial(g: Gen) -> None:
    draw(g, logits=g.tensor(g.shape(2, high=4)), num_samples=g.dim(high=5))


@generates(
    "RandomGamma StatelessRandomGammaV2 StatelessRandomGammaV3 RandomPoisson RandomPoissonV2",
    "StatelessRandomPoisson StatelessRandomBinomial StatefulRandomBinomial",
    tolerance=1e-6,
)
def with_parameters(g: Gen) -> None:
    each = g.shape((0, 2), high=3)
    shape = g.shape((0, 1)) + (each if g.name.startswith("State") else [])
    rates = g.pick(each, [0.25, 1, 2, 7, 30])
    counts, probs = g.pick(each, [0, 5, 100]), g.pick(each, [0, 0.25, 0.5, 0.75, 1])
    draw(g, shape=shape, alpha=rates, rate=rates, lam=rates, counts=counts, probs=probs)


@generates("ParameterizedTruncatedNormal StatelessParameterizedTruncatedNormal", tolerance=1e-5)
def bounded_normal(g: Gen) -> None:
    g.dtype("dtype", ["float32", "float64"])
    each = g.choice([[], [2]])
    low, deviations = g.floats(each, -3, 3), g.floats(each, 0.5, 2)
    bounds = {"minvals": low, "maxvals": low + g.floats(each, 0.25, 4)}
    draw(g, shape=[2, 2], means=np.zeros(each), stdevs=deviations, stddevs=deviations, **bounds)


@generates("UniformCandidateSampler LogUniformCandidateSampler AllCandidateSampler", tolerance=1e-6)
def candidates(g: Gen) -> None:
    count, true_count = g.integer(1, 4), g.integer(1, 2)
    limit = {} if g.name.startswith("All") else {"range_max": g.integer(count, 20)}
    classes = g.ints([g.dim(), true_count], 0, count - 1)
    g.op(classes, num_true=true_count, num_sampled=count, seed=g.integer(1, 99), **limit)


@generates("ComputeAccidentalHits")
def accidental_hits(g: Gen) -> None:
    classes = g.ints([g.dim(), g.dim(1)], 0, 4)
    g.op(classes, g.ints([g.dim()], 0, 4), num_true=classes.shape[1])
