"""Checks C++ with clang-format, clang-tidy and the layering rules, and Python with ruff and mypy.

The Python tools are installed under build/, unless $LINT_PYTHON names a Python that has them.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools.linting import layers, tidy
from tools.linting.sources import ROOT, is_cpp, is_python, project_files


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def check_cpp(files: list[Path], build: Path, *, fix: bool) -> bool:
    if fix:
        return succeeds("clang-format-19", "-i", *files)
    violations = [violation for path in files for violation in layers.violations(path)]
    print(*violations, sep="\n", end="\n" if violations else "", flush=True)
    is_formatted = succeeds("clang-format-19", "--dry-run", "--Werror", *files)
    return tidy.check(files, build) and is_formatted and not violations


def check_python(files: list[Path], *, fix: bool) -> bool:
    make_venv = ["tools/venv", "lint", "tools/linting/requirements.txt"]
    python = os.environ.get("LINT_PYTHON") or subprocess.check_output(make_venv, text=True).strip()
    results = [
        succeeds(python, "-m", "ruff", "check", "--quiet", "--fix" if fix else "--no-fix", *files),
        succeeds(python, "-m", "ruff", "format", "--quiet", *([] if fix else ["--diff"]), *files),
    ]
    if not fix and (typed := [path for path in files if "tests" not in path.parts]):
        results.append(succeeds(python, "-m", "mypy", "--no-error-summary", *typed))
    return all(results)


def main() -> bool:
    parser = argparse.ArgumentParser("tools/lint", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; by default, all")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", metavar="FOLDER")
    parser.add_argument("--fix", action="store_true", help="only format, and apply ruff's fixes")
    arguments = parser.parse_args()
    if missing := [str(path) for path in arguments.paths if not path.exists()]:
        parser.error(f"no such file: {', '.join(missing)}")
    chosen = [path.resolve() for path in arguments.paths] or [ROOT]
    build = arguments.build.resolve()
    os.chdir(ROOT)

    files = [path for path in project_files() if any(map((ROOT / path).is_relative_to, chosen))]
    cpp, python = list(filter(is_cpp, files)), list(filter(is_python, files))
    if cpp and not arguments.fix and not (build / "compile_commands.json").exists():
        parser.error(f"{build} is not configured; run `make configure`")
    python_passes = not python or check_python(python, fix=arguments.fix)
    return (not cpp or check_cpp(cpp, build, fix=arguments.fix)) and python_passes


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
