"""Random shapes, indices and values. All bounds are inclusive."""

import math
from collections.abc import Sequence
from typing import TypeVar

import ml_dtypes
import numpy as np

from tools.oracle import dtypes
from tools.oracle.dtypes import Array

T = TypeVar("T")
# A rank, or the least and the greatest one.
Rank = int | tuple[int, int]
Dims = Sequence[int]

_LETTERS = ("a", "b", "c", "A", "Z", "0", "7", " ", ",", "-", "é", "日")
_ODD_BYTES = (b"\x00", b"\xff", b"\n", b"'", b"\\")
_SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 100.0, -100.0, 1e-6)


class Values:
    def __init__(self, rng: np.random.Generator, *, small: bool) -> None:
        self.rng = rng
        # Now and then long enough for a vector loop and its tail.
        self._max_dim = 3 if small else self.choice([3, 4, 4, 4, 5, 5, 7, 19])
        self._allows_empty = self.chance(0.12)

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def choice(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def integer(self, low: int, high: int) -> int:
        """`low` if the range is empty."""
        return low + int(self.rng.random() * max(1, high - low + 1))

    def real(self, low: float, high: float) -> float:
        return float(self.floats([], low, high))

    def dim(self, low: int = 0, high: int | None = None) -> int:
        """Zero only in the few cases that are about empty tensors."""
        if low == 0 and self._allows_empty and self.chance(0.35):
            return 0
        return self.integer(max(low, 1), self._max_dim if high is None else high)

    def shape(self, rank: Rank = (0, 4), low: int = 0, high: int | None = None) -> list[int]:
        count = rank if isinstance(rank, int) else self.integer(*rank)
        if high is None and count > 2:
            high = min(self._max_dim, 5 if count < 5 else 3)
        return [self.dim(low, high) for _ in range(count)]

    def broadcastable(self, count: int = 2, rank: Rank = (0, 4)) -> list[list[int]]:
        """Shapes that broadcast together."""
        full = self.shape(rank)

        def part() -> list[int]:
            tail = full[self.integer(0, len(full)) if self.chance(0.4) else 0 :]
            return [1 if self.chance(0.25) else dim for dim in tail]

        return [part() for _ in range(count)]

    def axis(self, rank: int, *, valid: bool = False) -> int:
        """Often negative, and unless `valid` sometimes out of range."""
        if not valid and self.chance(0.05):
            return self.choice([rank, -rank - 1])
        return self.integer(-rank, rank - 1)

    def axes(self, rank: int, *, valid: bool = False) -> list[int]:
        """Distinct axes in any order. Unless `valid`, sometimes one more that may be neither."""
        chosen = self.permutation(rank)[: self.integer(0, rank)]
        extra = [self.integer(-rank - 1, rank)] if not valid and self.chance(0.08) else []
        return [axis - rank if self.chance(0.3) else axis for axis in chosen] + extra

    def permutation(self, count: int) -> list[int]:
        return [int(i) for i in self.rng.permutation(count)]

    def indices(self, shape: Dims, limit: int | Dims, *, valid: bool = False) -> Array:
        """Below `limit`, which broadcasts against `shape`. Unless `valid`, sometimes one is not."""
        limits = np.broadcast_to(np.asarray(limit, np.int64), shape)
        result = np.array(self.rng.random(shape) * limits).astype(np.int64)
        if result.size and not valid and self.chance(0.08):
            i = self.integer(0, result.size - 1)
            result.flat[i] = self.choice([-1, limits.flat[i], limits.flat[i] + 100])
        return result

    def partition(self, total: int, parts: int) -> list[int]:
        """Sizes, maybe zero, that sum to `total`."""
        return [int(size) for size in np.diff(self.row_splits(total, parts))]

    def row_splits(self, total: int, rows: int) -> list[int]:
        cuts = sorted(self.integer(0, total) for _ in range(rows - 1))
        return [0, *cuts, total][: rows + 1]

    def ints(self, shape: Dims, low: int = -9, high: int = 9) -> Array:
        return np.asarray(self.rng.integers(low, max(low, high), shape, endpoint=True))

    def floats(self, shape: Dims, low: float = -4, high: float = 4) -> Array:
        """Multiples of a power of two: short to write, and their sums and products are exact."""
        if high <= low:
            return np.full(shape, low, np.float32)
        step = 2.0 ** math.floor(math.log2((high - low) / 32))
        steps = self.ints(shape, math.ceil(low / step), math.floor(high / step))
        return np.asarray(steps * step, np.float32)

    def bools(self, shape: Dims, probability: float = 0.5) -> Array:
        return np.asarray(self.rng.random(shape) < probability)

    def text(self, pieces: Sequence[str | bytes] = (), longest: int = 5) -> bytes:
        """Up to `longest` of `pieces`: by default letters, and rarely bytes that are not UTF-8."""
        pieces = pieces or (_LETTERS + _ODD_BYTES if self.chance(0.1) else _LETTERS)
        count = self.integer(0, longest)
        return b"".join(dtypes.to_bytes(self.choice(pieces)) for _ in range(count))

    def strings(self, shape: Dims, pieces: Sequence[str | bytes] = (), longest: int = 5) -> Array:
        texts = [self.text(pieces, longest) for _ in range(math.prod(shape))]
        return np.array(texts, object).reshape(shape)

    def pick(self, shape: Dims, options: Sequence[object]) -> Array:
        """Each element is one of `options`."""
        chosen = [self.choice(options) for _ in range(math.prod(shape))]
        return np.array(chosen, object if isinstance(options[0], str | bytes) else None).reshape(
            shape
        )

    def _numbers(self, shape: Dims, dtype: str, low: float | None, high: float | None) -> Array:
        span = 4 if dtypes.is_inexact(dtype) else 9
        if low is None:
            low = -span if high is None or high > -span else high - span
        if high is None:
            high = span if low < span else low + span
        if "complex" in dtype:
            real, imaginary = self.floats(shape, low, high), self.floats(shape, low, high)
            return dtypes.cast(real + 1j * imaginary, dtype)
        if dtypes.is_inexact(dtype):
            return dtypes.cast(self.floats(shape, low, high), dtype)
        limits = ml_dtypes.iinfo(dtypes.numpy_dtype(dtype))
        low, high = max(low, limits.min), min(high, limits.max, 2**63 - 1)
        return dtypes.cast(self.ints(shape, math.ceil(low), math.floor(high)), dtype)

    def _add_special_values(self, array: Array, dtype: str) -> None:
        special: Sequence[float] = _SPECIAL_FLOATS
        if not dtypes.is_inexact(dtype):
            limits = ml_dtypes.iinfo(array.dtype)
            special = (limits.min, limits.max, 0)
        for i in np.flatnonzero(self.bools([array.size], 0.35)):
            array.flat[i] = self.choice(special)
