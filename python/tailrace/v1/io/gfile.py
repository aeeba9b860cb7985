"""Local files and folders. What fails raises an exception of tf.errors."""

from __future__ import annotations

import errno
import glob as patterns
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tailrace import errors
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)

StrPath = str | bytes | os.PathLike[str]

_ERRORS = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], errors.PermissionDeniedError),
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EMFILE], errors.ResourceExhaustedError),
    **dict.fromkeys([errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY], errors.FailedPreconditionError),
}


def _translated(error: OSError) -> errors.OpError:
    message = f"{error.filename}; {error.strerror}" if error.filename else str(error)
    return _ERRORS.get(error.errno or 0, errors.UnknownError)(None, None, message)


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _translated(error) from None


def _local(path: StrPath) -> str:
    text = os.fsdecode(path).removeprefix("file://")
    scheme, separator, _ = text.partition("://")
    if separator and scheme.isalnum():
        raise errors.UnimplementedError(None, None, f"Only local files can be used, and not {text}")
    return text


class GFile:
    """Text is UTF-8. Lines come without carriage returns. Sizes and offsets count bytes."""

    def __init__(self, name: StrPath, mode: str = "r") -> None:
        plain_mode = mode.replace("b", "").replace("t", "")
        if plain_mode not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError(None, None, f"{mode!r} is not a mode for a file")
        self.name = name
        self.mode = mode
        with _translating():
            self._file = open(_local(name), plain_mode + "b")  # noqa: SIM115

    def _check(self, is_allowed: bool, purpose: str) -> None:
        if not is_allowed:
            raise errors.PermissionDeniedError(
                None, None, f"{self.name!r} is not open for {purpose}"
            )

    def _text(self, data: bytes) -> Any:
        return data if "b" in self.mode else data.decode()

    @_translating()
    def read(self, n: int = -1) -> Any:
        self._check(self._file.readable(), "reading")
        return self._text(self._file.read(n))

    def readline(self) -> Any:
        self._check(self._file.readable(), "reading")
        return self._text(self._file.readline().replace(b"\r", b""))

    def readlines(self) -> list[Any]:
        return list(self)

    @_translating()
    def write(self, file_content: bytes | str) -> int:
        self._check(self._file.writable(), "writing")
        return self._file.write(
            file_content.encode() if isinstance(file_content, str) else file_content
        )

    def seek(self, offset: int = 0, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return self._file.seekable()

    def size(self) -> int:
        self.flush()
        return os.fstat(self._file.fileno()).st_size

    @_translating()
    def flush(self) -> None:
        if not self._file.closed:
            self._file.flush()

    @_translating()
    def close(self) -> None:
        self._file.close()

    def __del__(self) -> None:
        # Scripts seldom close these, and are not to be warned of it.
        if "_file" in vars(self):
            self._file.close()

    def __enter__(self) -> GFile:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> GFile:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: StrPath) -> bool:
    return os.path.exists(_local(path))


def isdir(path: StrPath) -> bool:
    return os.path.isdir(_local(path))


def join(path: StrPath, *paths: StrPath) -> str:
    return os.path.join(*map(os.fsdecode, (path, *paths)))


def glob(pattern: StrPath | list[StrPath]) -> list[str]:
    if isinstance(pattern, (list, tuple)):
        return [path for each in pattern for path in glob(each)]
    return sorted(patterns.glob(_local(pattern)))


@_translating()
def stat(path: StrPath) -> FileStatistics:
    found = os.stat(_local(path))
    return FileStatistics(found.st_size, found.st_mtime_ns, isdir(path))


@_translating()
def listdir(path: StrPath) -> list[str]:
    return sorted(os.listdir(_local(path)))


def walk(
    top: StrPath, topdown: bool = True, onerror: Callable[[errors.OpError], None] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    report = None if onerror is None else lambda error: onerror(_translated(error))
    return os.walk(_local(top), topdown, report, followlinks=True)


@_translating()
def makedirs(path: StrPath) -> None:
    os.makedirs(_local(path) or ".", exist_ok=True)


@_translating()
def mkdir(path: StrPath) -> None:
    if not isdir(path):
        os.mkdir(_local(path))


@_translating()
def remove(path: StrPath) -> None:
    os.remove(_local(path))


def rmtree(path: StrPath) -> None:
    if os.path.islink(_local(path)) or not isdir(path):
        remove(path)
        return
    with _translating():
        shutil.rmtree(_local(path))


def _free(path: StrPath, overwrite: bool) -> str:
    if not overwrite and exists(path):
        raise FileExistsError(errno.EEXIST, "file already exists", _local(path))
    return _local(path)


@_translating()
def copy(src: StrPath, dst: StrPath, overwrite: bool = False) -> None:
    shutil.copyfile(_local(src), _free(dst, overwrite))


@_translating()
def rename(src: StrPath, dst: StrPath, overwrite: bool = False) -> None:
    os.replace(_local(src), _free(dst, overwrite))
