"""Chooses a few short and varied cases to keep as tests."""

from collections.abc import Iterable

from tools.oracle import dtypes, gradients, spelling
from tools.oracle.judge import Judge, Verdict

# In characters: about two lines. An op whose cases are all longer gets its shortest ones.
_COMFORTABLE_LENGTH = 220
_GRADIENT_ATTEMPTS = 12


def _traits(verdict: Verdict) -> set[object]:
    traits: set[object] = {("special", verdict.case.has_special_values)}
    for statement in verdict.case.statements:
        traits.update(spelling.written_attrs(statement))
        for i, x in enumerate(statement.literals()):
            traits |= {(i, dtypes.name_of(x.dtype)), (i, x.ndim)}
    return traits


def _substance(verdict: Verdict) -> int:
    """How much a case can show: the distinct values of its inputs and of its results."""
    inputs = [x for statement in verdict.case.statements for x in statement.literals()]
    results = [y for answer in verdict.answers for y in answer.runs[0]]
    if any(y.size == 0 for y in results):
        return 0
    # A result that merely repeats an input would let an op pass by doing nothing.
    novel = [y for y in results if not any(y.tolist() == x.tolist() for x in inputs)]
    return sum(min(4, len({repr(value) for value in x.flat})) for x in inputs + novel + novel)


def record(judge: Judge, verdicts: Iterable[Verdict], count: int) -> list[str]:
    """`count` cases that succeed, and one that both sides refuse alike."""
    usable = [v for v in verdicts if not v.is_skipped and not v.case.known]
    passing = [v for v in usable if v.succeeded and not v.case.is_corrupted]
    rated = [
        (v, _substance(v), _traits(v), len(v.spelled()))
        for v in passing
        if len(v.answers) == len(v.case.statements)
    ]
    lengths = sorted(length for _, substance, _, length in rated if substance > 2)
    limit = max([_COMFORTABLE_LENGTH, *lengths[: 4 * count]])
    rated = [entry for entry in rated if entry[3] <= limit]

    chosen: list[str] = []
    seen: set[object] = set()
    while rated and len(chosen) < count:
        rated.sort(key=lambda e: e[3] / 100 - e[1] - 2 * len(e[2] - seen))
        best, prefix = 0, ""
        # The first case checks the gradient if any can; a later one only if it happens to.
        candidates = [
            i
            for i, (verdict, *_) in enumerate(rated[: 1 if chosen else None])
            if {"float32", "float64"} & set(verdict.case.statements[0].output_dtypes)
        ]
        for i in candidates[:_GRADIENT_ATTEMPTS]:
            if gradients.suits_finite_differences(judge, rated[i][0]):
                best, prefix = i, "grad "
                break
        verdict, _, traits, _ = rated.pop(best)
        if (text := verdict.spelled(prefix)) not in chosen:
            chosen.append(text)
        seen |= traits

    refused = [v for v in usable if judge.ours and not v.succeeded and v.difference is None]
    meaningful = [v for v in refused if all(x.size for x in v.case.statements[-1].literals())]
    return chosen + sorted((v.spelled() for v in meaningful), key=len)[:1]
