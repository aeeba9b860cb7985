"""Runs clang-tidy, and remembers what passed.

A pass is keyed by all that could change it in the checkout, under relative paths, so that every
checkout on a machine shares one cache.
"""

import hashlib
import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tools.linting.sources import ROOT, includes

_PROGRAM = "clang-tidy-19"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tailrace/clang-tidy"
# Highway would otherwise include each kernel again for every instruction set.
_EXTRA_FLAGS = ["-w", "-DHWY_COMPILE_ONLY_STATIC"]


def _compile_flags(build: Path) -> dict[Path, list[str]]:
    """For each source, the flags that decide how it parses."""
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std", "-m"))]
        found[Path(os.path.relpath(entry["file"]))] = [f.replace(str(ROOT), ".") for f in flags]
    return found


@cache
def _resolved_includes(path: Path, folders: tuple[Path, ...]) -> list[Path]:
    candidates = (folder / name for name in includes(path) for folder in (path.parent, *folders))
    return [Path(os.path.normpath(header)) for header in candidates if header.is_file()]


def _dependencies(source: Path, flags: list[str]) -> set[Path]:
    """The source, and every header in the checkout that it may include."""
    searched = [f.removeprefix("-I").removeprefix("-isystem") for f in flags]
    folders = tuple(Path(folder) for folder in searched if folder.startswith("."))
    found, pending = set[Path](), [source]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _resolved_includes(path, folders)
    return found


@cache
def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def check(files: list[Path], build: Path) -> bool:
    """A header is checked through one source that includes it."""
    target = ["--target", "tailrace_generate_messages"]
    subprocess.run(["cmake", "--build", build, *target], check=True, stdout=subprocess.DEVNULL)
    flags = {path: f for path, f in _compile_flags(build).items() if path.parts[0] != "build"}
    inputs = {source: _dependencies(source, flags[source]) for source in flags}
    sources = [path for path in files if path in flags]
    for path in files:
        if not any(path in inputs[source] for source in sources):
            if users := [source for source in flags if path in inputs[source]]:
                sources.append(min(users, key=lambda source: len(inputs[source])))
            else:
                print(f"{path}: not part of {build}, so clang-tidy skips it")
    version = subprocess.check_output([_PROGRAM, "--version"], text=True)

    def passes(source: Path) -> bool:
        command = [_PROGRAM, "--quiet", str(source), "--", *flags[source], *_EXTRA_FLAGS]
        contents = [(str(p), _digest(p)) for p in sorted({*inputs[source], Path(".clang-tidy")})]
        stamp = _CACHE / hashlib.sha256(repr((version, command, contents)).encode()).hexdigest()
        if stamp.exists():
            return True
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    _CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(passes, sources)))
