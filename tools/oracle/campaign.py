"""Many cases of one op, and what to say about them."""

import textwrap
import traceback
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tools.oracle import gradients
from tools.oracle.case import Case
from tools.oracle.catalogue import Catalogue
from tools.oracle.corruption import corrupt
from tools.oracle.generator import Gen, Recipe
from tools.oracle.judge import Judge, Verdict

_CORRUPTED_SHARE = 0.15
_LEAST_SUCCESSFUL_SHARE = 0.25


def comment(text: str) -> str:
    return textwrap.indent(text, "# ")


@dataclass(frozen=True)
class Campaign:
    judge: Judge
    catalogue: Catalogue
    seed: int
    count: int
    small: bool
    with_gradients: bool

    def cases(self, op: str, recipe: Recipe) -> Iterator[Case]:
        for number in range(self.count):
            rng = np.random.default_rng([self.seed, zlib.crc32(op.encode()), number])
            g = Gen(op, self.catalogue.signature, rng, small=self.small)
            g.tolerate(recipe.tolerance)
            recipe.function(g)
            if not g.case.statements:
                continue
            if recipe.corrupt and g.chance(_CORRUPTED_SHARE):
                corrupt(g)
            yield g.case

    def run(self, op: str, recipe: Recipe) -> "Report":
        report = Report(op)
        try:
            for case in self.cases(op, recipe):
                verdict = self.judge.verdict(case)
                if self.with_gradients and (not verdict.difference or verdict.difference.is_note):
                    found = gradients.difference(self.judge, verdict)
                    verdict.difference = found or verdict.difference
                report.verdicts.append(verdict)
        except Exception:  # One faulty generator should not cost the other ops their run.
            report.fault = traceback.format_exc(limit=-4)
        return report


class Report:
    def __init__(self, op: str) -> None:
        self.op = op
        self.verdicts: list[Verdict] = []
        self.fault = ""

    @property
    def has_findings(self) -> bool:
        return any(v.difference and not v.difference.is_note for v in self.verdicts)

    def generator_trouble(self) -> str:
        if self.fault:
            return f"{self.op}: making or running a case raised\n{self.fault}"
        counted = [v for v in self.verdicts if not v.case.known]
        successes = sum(v.succeeded for v in counted)
        answered = sum(not v.is_skipped for v in counted)
        if self.verdicts and successes >= _LEAST_SUCCESSFUL_SHARE * max(answered, len(counted) / 4):
            return ""
        reasons = Counter(v.answers[-1].message[:200] for v in counted if not v.succeeded)
        usual = "".join(f"; often: {reason}" for reason, _ in reasons.most_common(1))
        return f"{self.op}: TensorFlow runs only {successes} of {len(counted)} cases{usual}"

    def differences(self, *, notes: bool, shown: int) -> dict[str, list[str]]:
        """For each kind, the smallest cases, ready for a .cases file."""
        by_kind = defaultdict(list)
        for verdict in self.verdicts:
            if verdict.difference and verdict.difference.is_note == notes:
                by_kind[verdict.difference.kind].append((verdict, verdict.difference.detail))
        return {
            kind: [
                comment(f"{self.op}: {kind} ({len(found)} of {len(self.verdicts)}): {detail}")
                + "\n"
                + verdict.spelled("grad " if kind.startswith("gradient") else "")
                for verdict, detail in sorted(found, key=lambda entry: _size(entry[0]))[:shown]
            ]
            for kind, found in by_kind.items()
        }


def _size(verdict: Verdict) -> tuple[bool, int]:
    statements = verdict.case.statements[: len(verdict.answers)]
    arrays = [x for statement in statements for x in statement.literals()]
    arrays += [y for answer in verdict.answers for run in answer.runs for y in run]
    return verdict.case.is_corrupted, sum(array.size + array.ndim for array in arrays)
