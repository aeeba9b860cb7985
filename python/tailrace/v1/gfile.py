"""The older names for tf.io.gfile."""

from __future__ import annotations

from collections.abc import Iterator

from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.io import gfile

__getattr__ = lazy_attributes(
    __name__,
    {
        "io.gfile": """
            GFile FastGFile=GFile Open=GFile Copy=copy DeleteRecursively=rmtree Exists=exists
            Glob=glob IsDirectory=isdir ListDirectory=listdir MakeDirs=makedirs MkDir=mkdir
            Remove=remove Rename=rename Stat=stat"""
    },
)


def Walk(top: gfile.StrPath, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    return gfile.walk(top, in_order)
