"""A program's entry point."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tailrace.v1 import flags as flags
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


def run(
    main: Callable[[list[str]], Any] | None = None, argv: Sequence[str] | None = None
) -> NoReturn:
    """Parses the flags, calls `main` with the other arguments, and exits with what it returns."""
    script = sys.modules["__main__"]
    argv = sys.argv if argv is None else argv
    if any(each in argv[1:] and each.lstrip("-") not in flags.FLAGS for each in ("-h", "--help")):
        print(script.__doc__ or f"USAGE: {argv[0]} [flags]", "flags:", flags.FLAGS, sep="\n")
        sys.exit(0)
    try:
        rest = flags.FLAGS(argv, known_only=True)
    except flags.Error as error:
        sys.exit(f"Cannot parse the command line: {error}\nPass --help to list the flags.")
    # In TensorFlow these flags are absl's, so a script may have defined its own there.
    if absl_flags := sys.modules.get("absl.flags"):
        rest = absl_flags.FLAGS(rest, known_only=True)
    sys.exit((main or script.main)(rest))
