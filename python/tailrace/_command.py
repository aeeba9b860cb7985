"""The `tailrace` command that pip installs, which hands over to the program inside the package."""

import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    os.execv(
        os.path.join(os.path.dirname(__file__), "bin", "tailrace"), ["tailrace", *sys.argv[1:]]
    )
