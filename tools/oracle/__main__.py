"""The command line: `python -m tools.oracle --help`."""

import argparse
import sys
import time
import warnings
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

from tools.oracle.campaign import Campaign, comment
from tools.oracle.catalogue import Catalogue
from tools.oracle.engines import Engine, TensorFlow
from tools.oracle.generator import Recipe, recipes
from tools.oracle.isolation import Isolated
from tools.oracle.judge import Judge
from tools.oracle.recording import record

_DEFAULT_LIBRARY = Path(__file__).parents[2] / "build/release/lib/libtensorflow.so.2"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m tools.oracle", description="Compares Tailrace with TensorFlow on random cases."
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="OP_OR_FAMILY", help="by default, every op that Tailrace runs")
    add("--cases", type=int, default=100, metavar="N", help="for each op (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="S")
    add("--library", type=Path, default=_DEFAULT_LIBRARY, metavar="PATH")
    add("--gradients", action="store_true", help="also compare TF_AddGradients with tf.gradients")
    add("--notes", action="store_true", help="also show cases of the differences that do not fail")
    add("--show", type=int, default=2, metavar="N", help="cases for each op and kind of finding")
    add("--record", type=int, default=0, metavar="N", help="print N cases of each op, as tests")
    add("--signatures", action="store_true", help="compare OpDefs instead of running cases")
    arguments = parser.parse_args()
    if not arguments.library.exists() and not arguments.record:
        parser.error(f"{arguments.library} does not exist; build it, or name one with --library")
    return arguments


def select(names: list[str]) -> dict[str, Recipe]:
    for name in names:
        if not any(name in (op, recipe.family) for op, recipe in recipes().items()):
            sys.exit(f"{name} is neither a family nor an op with a generator")
    return {op: r for op, r in recipes().items() if not names or {op, r.family} & set(names)}


def say(text: str) -> None:
    print(comment(text), file=sys.stderr)


def compare_signatures(ours: Catalogue, theirs: Catalogue, names: set[str]) -> bool:
    problems = [f"{name}: TensorFlow has no such op" for name in sorted(names - theirs.known)]
    for name in sorted(names & theirs.known):
        differences = ours.signature(name).differences(theirs.signature(name))
        problems += [f"{name}: {difference}" for difference in differences]
    print(*problems, f"{len(names)} signatures, {len(problems)} differences", sep="\n")
    return not problems


def record_ops(campaign: Campaign, selected: dict[str, Recipe], count: int) -> bool:
    family, is_sound = "", True
    for op, recipe in selected.items():
        if recipe.family != family:
            say(f"{(family := recipe.family)}:")
        report = campaign.run(op, recipe)
        if trouble := report.generator_trouble():
            say(trouble)
            is_sound = False
        print(*record(campaign.judge, report.verdicts, count), "", sep="\n", flush=True)
    return is_sound


def compare_ops(campaign: Campaign, selected: dict[str, Recipe], notes: bool, shown: int) -> bool:
    start, tally, failing = time.monotonic(), Counter[str](), []
    noted = defaultdict(list)
    for op, recipe in selected.items():
        report = campaign.run(op, recipe)
        if trouble := report.generator_trouble():
            say(trouble)
        if trouble or report.has_findings:
            failing.append(op)
        for texts in report.differences(notes=False, shown=shown).values():
            print(*texts, "", sep="\n", flush=True)
        for kind, texts in report.differences(notes=True, shown=1).items():
            noted[kind].append(op)
            if notes:
                print(*texts, "", sep="\n", flush=True)
        for v in report.verdicts:
            tally["skipped" if v.is_skipped else "ran" if v.succeeded else "refused"] += 1
        for reason in sorted({v.case.known for v in report.verdicts if v.case.known}):
            noted[f"known: {reason}"].append(op)
    for kind, ops in noted.items():
        say(f"note, {kind}: {' '.join(ops)}")
    say(
        f"{len(selected)} ops, {tally.total()} cases in {time.monotonic() - start:.1f} s: "
        f"TensorFlow ran {tally['ran']}, refused {tally['refused']}, skipped {tally['skipped']}"
    )
    say(f"findings in: {' '.join(failing)}" if failing else "no findings")
    return not failing


def main() -> bool:
    arguments = parse_arguments()
    selected, library = select(arguments.names), arguments.library.resolve()
    warnings.simplefilter("ignore", RuntimeWarning)  # NaN and overflow are intended.
    with ExitStack() as stack:
        with_gradients = arguments.gradients or arguments.record > 0
        tensorflow = Isolated(lambda: TensorFlow(with_gradients=with_gradients), quiet=True)
        stack.enter_context(closing(tensorflow))
        engine, ours = None, None
        if library.exists():
            engine = stack.enter_context(closing(Isolated(lambda: Engine(library), quiet=False)))
            ours = Catalogue(*engine.start(Engine.catalogue)())
        theirs = Catalogue(*tensorflow.start(Engine.catalogue)())

        if ours and arguments.signatures:
            names = ours.known.intersection(selected) if arguments.names else ours.known
            return compare_signatures(ours, theirs, names)
        campaign = Campaign(
            Judge(tensorflow, engine),
            theirs,
            arguments.seed,
            arguments.cases,
            small=arguments.record > 0,
            with_gradients=arguments.gradients,
        )
        if ours is None or arguments.record:
            return record_ops(campaign, selected, arguments.record)
        if absent := [op for op in selected if op not in ours.runnable]:
            say(f"not run by this library: {' '.join(absent)}")
        if not arguments.names and (bare := sorted(ours.runnable.difference(selected))):
            say(f"no generator: {' '.join(bare)}")
        selected = {op: recipe for op, recipe in selected.items() if op in ours.runnable}
        return compare_ops(campaign, selected, arguments.notes, arguments.show)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
