"""Runs the `python` blocks of each page in order, in a copy of the demo's folder."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from servers import needs

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    pytest.param(page, id=page.name, marks=needs("server") if page.name == "remote.md" else ())
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES)
def test_the_snippets_run(page, tmp_path):
    shutil.copytree(ROOT / "examples/demo", tmp_path, dirs_exist_ok=True)
    source = "\n".join(BLOCK.findall(page.read_text()))
    result = subprocess.run(
        [sys.executable, "-c", source], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        targets = re.findall(
            r"\]\((?!https?:)([^)#\s]+)[^)\s]*\)",
            re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL),
        )
        assert [each for each in targets if not (page.parent / each).exists()] == [], page
