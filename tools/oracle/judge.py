"""Runs one case on both sides and says how they differ."""

from dataclasses import dataclass, field, replace

from tools.oracle import compare, dtypes, spelling
from tools.oracle.case import Case, Statement
from tools.oracle.dtypes import Array
from tools.oracle.engines import Engine, Outcome, TensorFlow
from tools.oracle.graphs import Feeding, Job, make_job
from tools.oracle.isolation import CrashError, Isolated

_FEEDINGS = (
    Feeding.CONSTANTS,
    Feeding.UNKNOWN_RANKS,
    Feeding.PARTLY_KNOWN,
    Feeding.OTHERWISE_KNOWN,
)
_NO_KERNEL = ("No OpKernel was registered", "No registered '")
_LARGEST_RESULT = 1 << 20


@dataclass(frozen=True)
class Difference:
    kind: str
    detail: str
    # A note is worth a look but does not fail the run.
    is_note: bool = False


@dataclass
class Verdict:
    case: Case
    # TensorFlow's, for each statement up to the first that fails or differs.
    answers: list[Outcome] = field(default_factory=list)
    # TensorFlow gave no answer that counts.
    is_skipped: bool = False
    difference: Difference | None = None

    @property
    def succeeded(self) -> bool:
        return not self.is_skipped and self.answers[-1].code == "OK"

    def spelled(self, prefix: str = "") -> str:
        statements = self.case.statements[: len(self.answers)]
        expectations = [
            spelling.expectation(s, answer.runs[0], tolerance_of(s, self.case.tolerance))
            if answer.runs
            else answer.code
            for s, answer in zip(statements, self.answers, strict=True)
        ]
        if self.is_skipped:
            expectations[-1] = ""
        return spelling.program(
            statements, expectations, is_block=self.case.is_block, prefix=prefix
        )


def tolerance_of(statement: Statement, tolerance: float) -> float:
    if not tolerance:
        return 0
    inputs = [dtypes.name_of(x.dtype) for x in statement.literals()]
    outputs = [statement.output_dtypes[i] for i in statement.fetched]
    return compare.scaled_tolerance(tolerance, inputs + outputs)


class Judge:
    def __init__(self, tensorflow: Isolated[TensorFlow], ours: Isolated[Engine] | None) -> None:
        self.tensorflow, self.ours = tensorflow, ours

    def verdict(self, case: Case) -> Verdict:
        verdict = Verdict(case)
        # As in tests/ops/check.cc, each statement is judged in a run that ends with it.
        for count in range(1, len(case.statements) + 1):
            self._judge_last(case.statements[:count], verdict)
            if not verdict.succeeded or (verdict.difference and not verdict.difference.is_note):
                break
        return verdict

    def _judge_last(self, statements: list[Statement], verdict: Verdict) -> None:
        case, last = verdict.case, statements[-1]
        jobs = [make_job(statements, feeding) for feeding in _FEEDINGS[: 4 if self.ours else 1]]
        ours = self.ours and self.ours.start(
            Engine.run, [replace(job, runs=1 if case.is_block else 2) for job in jobs]
        )
        references = self._ask_tensorflow([jobs[0], *(replace(job, runs=0) for job in jobs[1:])])
        answer = references[0]
        verdict.answers.append(answer)
        verdict.is_skipped = _is_beyond_tensorflow(last, answer)
        try:
            outcomes = ours() if ours else []
        except CrashError as crash:
            verdict.difference = Difference("crash", f"ours ends with {crash}")
            return
        if verdict.is_skipped or case.known:
            return
        for feeding, job, outcome, reference in zip(
            _FEEDINGS, jobs, outcomes, references, strict=False
        ):
            found = _difference(case, last, outcome, answer, reference)
            if found is None:
                continue
            # TensorFlow's shape functions refuse some inputs that its kernels take.
            if found.kind == "accepts" and job.feeds and self._ask_tensorflow([job])[0].runs:
                found = replace(found, kind="accepts fed, as TensorFlow", is_note=True)
            if not found.is_note or verdict.difference is None:
                verdict.difference = replace(found, detail=f"with {feeding.value}, {found.detail}")
            if not found.is_note:
                return

    def _ask_tensorflow(self, jobs: list[Job]) -> list[Outcome]:
        try:
            return self.tensorflow.start(Engine.run, jobs)()
        except CrashError as crash:
            return [Outcome("ABORTED", f"TensorFlow ends with {crash}")] * len(jobs)


def _is_beyond_tensorflow(statement: Statement, answer: Outcome) -> bool:
    if answer.runs:
        return any(result.size > _LARGEST_RESULT for result in answer.runs[0])
    return (
        answer.code in ("ABORTED", "UNIMPLEMENTED", "RESOURCE_EXHAUSTED")
        or any(text in answer.message for text in _NO_KERNEL)
        or (
            statement.attrs.get("data_format", b"").startswith(b"NC")
            and any(text in answer.message for text in ("NHWC", "NDHWC", "NCHW", "NCDHW"))
        )
    )


def _first_line(outcome: Outcome) -> str:
    return outcome.message.strip().partition("\n")[0][:300]


def _difference(
    case: Case, statement: Statement, ours: Outcome, answer: Outcome, reference: Outcome
) -> Difference | None:
    """`answer` is TensorFlow's run on constants, and `reference` its import of our graph."""
    if ours.code != "OK":
        detail = f"ours fails with {ours.code}: {_first_line(ours)}"
        if ours.code == answer.code:
            return None
        if answer.code != "OK":
            detail += f"\nTensorFlow: {_first_line(answer)}"
            return Difference("other code", detail, is_note=ours.code != "INTERNAL")
        # TensorFlow's kernels leave many inputs unchecked.
        if case.is_corrupted and ours.code == "INVALID_ARGUMENT":
            return Difference("stricter", detail, is_note=True)
        return Difference("fails", detail)
    if answer.code != "OK":
        return Difference("accepts", f"ours succeeds; TensorFlow: {_first_line(answer)}")
    tolerance = tolerance_of(statement, case.tolerance)
    for run in ours.runs:
        for i, actual, expected in zip(statement.fetched, run, answer.runs[0], strict=True):
            if not compare.same_type(actual, expected) or not (
                i in statement.shape_only or compare.same_values(actual, expected, tolerance)
            ):
                again = "" if run is ours.runs[0] else " on a second run"
                return Difference("result", f"our output {i}{again} is {shown(actual)}")
    for i, inferred, result in zip(statement.fetched, ours.shapes, answer.runs[0], strict=True):
        if not compare.admits(inferred, result.shape):
            return Difference("shape", f"ours infers {spelling.shape(inferred)} for output {i}")
    for inferred, theirs, result in zip(
        ours.shapes, reference.shapes, answer.runs[0], strict=False
    ):
        if compare.admits(theirs, result.shape) and not compare.admits(theirs, inferred):
            detail = f"ours infers {spelling.shape(inferred)}, TensorFlow {spelling.shape(theirs)}"
            return Difference("vaguer shape", detail, is_note=True)
    return None


def shown(array: Array) -> str:
    if array.size > 100:
        return f"{spelling.shape(array.shape)}, starting {spelling.tensor(array.ravel()[:20])}"
    return spelling.tensor(array)
