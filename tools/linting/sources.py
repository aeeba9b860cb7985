"""The project's files, as paths relative to the checkout, which is the working folder."""

import re
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def project_files() -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, text=True).split("\0")
    return sorted({Path(name) for name in names if Path(name).is_file()})


def is_cpp(path: Path) -> bool:
    return path.suffix in (".cc", ".h", ".c", ".cu")


def is_python(path: Path) -> bool:
    if path.suffix:
        return path.suffix in (".py", ".pyi")
    with path.open("rb") as file:
        return re.match(rb"#!.*python", file.readline(100)) is not None


@cache
def includes(path: Path) -> list[str]:
    return _INCLUDE.findall(path.read_text())
