"""`python -m tailrace SCRIPT` runs a script whose `import tensorflow` gives tailrace.v1."""

import os
import runpy
import sys

from tailrace import _aliases

_USAGE = """usage: python -m tailrace SCRIPT [ARGUMENTS]
       python -m tailrace -m MODULE [ARGUMENTS]

Runs a TensorFlow 1 program, in which `import tensorflow` gives tailrace.v1.
For the commands that work on model files, see `tailrace --help`."""


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or not (is_module or os.path.exists(sys.argv[0])):
        print(
            f"tailrace: there is no file '{sys.argv[0]}'" if sys.argv else _USAGE, file=sys.stderr
        )
        return 2
    _aliases.install()
    if is_module:
        sys.path[0] = _aliases.InheritedPath(sys.path[0])
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = _aliases.InheritedPath(os.path.dirname(os.path.realpath(sys.argv[0])))
        runpy.run_path(sys.argv[0], run_name="__main__")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
