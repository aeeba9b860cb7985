"""Each layer includes only itself and those before it, and no door includes another."""

from collections.abc import Iterator
from pathlib import Path

from tools.linting.sources import includes

LAYERS = ("base", "simd", "tensor", "formats", "graph", "ops", "compile", "runtime", "model")
DOORS = ("capi", "python", "cli", "server", "mpi", "gpu", "wrappers")
# The layer that implements each public header. One that is not listed belongs to the last layer.
_PUBLIC_HEADERS = {
    "error": "base",
    "limits": "base",
    "byte_string": "tensor",
    "dtype": "tensor",
    "shape": "tensor",
    "tensor": "tensor",
    "attr": "graph",
    "graph": "graph",
    "custom_op": "graph",
    "session": "runtime",
    "remote": "runtime",
    "eager": "runtime",
}
_C_HEADERS = ("stdbool.h", "stddef.h", "stdint.h", "stdlib.h", "string.h")


def _is_protobuf(header: str) -> bool:
    return header.endswith(".pb.h") or header.startswith("google/protobuf/")


def _owner(header: str) -> str:
    if _is_protobuf(header):
        return "formats"
    if header.startswith("tailrace/"):
        return _PUBLIC_HEADERS.get(Path(header).stem, LAYERS[-1])
    return header.partition("/")[0]


def _may_include(part: str, header: str) -> bool:
    owner = _owner(header)
    if part == "include":
        if header.startswith("tensorflow/c/") or header in _C_HEADERS:
            return True
        is_standard = "/" not in header and "." not in header
        return is_standard or (header.startswith("tailrace/") and not _is_protobuf(header))
    if owner in DOORS:
        return owner == part
    return part in DOORS or owner not in LAYERS or LAYERS.index(owner) <= LAYERS.index(part)


def violations(path: Path) -> Iterator[str]:
    part = path.parts[1] if path.parts[0] == "src" else path.parts[0]
    if part in (*LAYERS, *DOORS, "include"):
        for header in includes(path):
            if not _may_include(part, header):
                who = "a public header" if part == "include" else part
                yield f"{path}: {who} may not include {header}"
    elif path.parts[0] == "src":
        yield f"{path}: tools/linting/layers.py gives src/{part} no place"
