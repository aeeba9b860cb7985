"""Compares gradients: ours with TensorFlow's, and TensorFlow's with its own finite differences."""

import numpy as np

from tools.oracle import compare, dtypes
from tools.oracle.dtypes import Array
from tools.oracle.engines import STEPS, Engine, TensorFlow
from tools.oracle.graphs import Feeding, Job, make_job
from tools.oracle.isolation import CrashError
from tools.oracle.judge import Difference, Judge, Verdict, shown, tolerance_of

_TOLERANCE = 1e-4
# Well inside those of tests/ops/finite_differences.cc, which draws other weights.
_SLOPE_TOLERANCES = {"float32": 1e-3, "float64": 2e-7}


def _reference(judge: Judge, verdict: Verdict) -> tuple[Job, dict[str, Array]] | None:
    """A job with weights, and TensorFlow's finite gradients for it, if it has any."""
    case, statement = verdict.case, verdict.case.statements[0]
    if not verdict.succeeded or case.is_block or case.known or case.known_gradient:
        return None
    if case.has_special_values or case.is_corrupted:
        return None
    rng = np.random.default_rng(0)
    weights = {}
    for i, y in zip(statement.fetched, verdict.answers[0].runs[0], strict=True):
        if (dtype := dtypes.name_of(y.dtype)) in dtypes.DIFFERENTIABLE:
            real, imaginary = rng.choice([-1.25, -1, -0.5, 0.5, 0.75, 1.5], (2, *y.shape))
            weights[i] = dtypes.cast(real + 1j * imaginary if "complex" in dtype else real, dtype)
    job = make_job([statement], Feeding.FLOATS_OF_KNOWN_SHAPE, weights)
    if not weights or not job.feeds:
        return None
    try:
        found = judge.tensorflow.start(TensorFlow.python_gradients, job)()
    except CrashError:
        return None
    is_sound = all(
        np.isfinite(dx).all() and compare.same_type(dx, job.feeds[x]) for x, dx in found.items()
    )
    return (job, found) if found and is_sound else None


def difference(judge: Judge, verdict: Verdict) -> Difference | None:
    """Where TF_AddGradients of our library differs from tf.gradients."""
    if judge.ours is None or (reference := _reference(judge, verdict)) is None:
        return None
    job, expected = reference
    try:
        ours = judge.ours.start(Engine.add_gradients, job, list(expected))()
    except CrashError as crash:
        return Difference("gradient crash", f"ours ends with {crash}")
    if not ours.runs:
        return Difference("gradient fails", f"ours fails with {ours.code}: {ours.message[:300]}")
    tolerance = tolerance_of(verdict.case.statements[0], max(verdict.case.tolerance, _TOLERANCE))
    for (x, dx), actual in zip(expected.items(), ours.runs[0], strict=True):
        if not compare.same_type(actual, dx) or not compare.same_values(actual, dx, tolerance):
            detail = f"for {x} ours is {shown(actual)}\nand TensorFlow's is {shown(dx)}"
            return Difference("gradient", detail)
    return None


def suits_finite_differences(judge: Judge, verdict: Verdict) -> bool:
    """Whether the case can have the prefix `grad`: it is smooth, and its gradient is not zero."""
    statement = verdict.case.statements[0]
    involved = {dtypes.name_of(x.dtype) for x in statement.literals()}
    involved = {name for name in involved.union(statement.output_dtypes) if dtypes.is_inexact(name)}
    if not involved <= set(STEPS) or (reference := _reference(judge, verdict)) is None:
        return False
    job, expected = reference
    dtype = "float32" if "float32" in involved else "float64"
    try:
        slopes = judge.tensorflow.start(
            TensorFlow.one_sided_slopes, job, list(expected), STEPS[dtype]
        )()
    except CrashError:
        return False
    if slopes is None or not any(dx.any() for dx in expected.values()):
        return False
    tolerance = _SLOPE_TOLERANCES[dtype]
    # Slopes that differ between the two sides show a kink, such as a tie in a maximum.
    return all(
        np.allclose((left + right) / 2, dx.ravel(), tolerance, tolerance)
        and np.allclose(left, right, 0.05, 0.05)
        for (left, right), dx in zip(slopes, expected.values(), strict=True)
    )
