"""MNIST, or any data set in its format, as NumPy arrays that are handed out in batches."""

from __future__ import annotations

import gzip
import math
import os
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tailrace.v1 as tf

Array = np.ndarray[Any, Any]

DEFAULT_SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
_CLASSES = 10
_PIXELS = 784
_DOWNLOAD_TIMEOUT = 60


class DataSet:
    """Images and their labels. As float32, pixels lie in [0, 1]."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = tf.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        # TensorFlow's reader seeds NumPy's global generator, and scripts count on that.
        graph_seed, own_seed = tf.get_seed(seed)
        np.random.seed(graph_seed if seed is None else own_seed)
        dtype = tf.as_dtype(dtype).base_dtype
        if dtype not in (tf.uint8, tf.float32):
            raise TypeError(f"The images can be uint8 or float32, and not {dtype.name}")
        if not fake_data:
            if len(images) != len(labels):
                raise ValueError(f"There are {len(images)} images, but {len(labels)} labels")
            if reshape:
                images = images.reshape(len(images), math.prod(images.shape[1:]))
            if dtype is tf.float32:
                images = np.multiply(images, 1 / 255, dtype=np.float32)
        self.one_hot = one_hot
        self._images = images
        self._labels = labels
        self._num_examples = 10_000 if fake_data else len(images)
        self._epochs_completed = 0
        self._index_in_epoch = 0

    # Scripts set the private names, to train on a part or on changed data.

    @property
    def images(self) -> Array:
        return self._images

    @property
    def labels(self) -> Array:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]

    def _take(self, count: int) -> tuple[Array, Array]:
        start = self._index_in_epoch
        self._index_in_epoch += count
        return self._images[start : start + count], self._labels[start : start + count]

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> Any:
        """A batch that passes the end of an epoch is filled from the next."""
        if fake_data:
            label = [1] + [0] * (_CLASSES - 1) if self.one_hot else 0
            return [[1] * _PIXELS] * batch_size, [label] * batch_size
        if shuffle and self._epochs_completed == self._index_in_epoch == 0:
            self._shuffle()
        left = self._num_examples - self._index_in_epoch
        if batch_size <= left:
            return self._take(batch_size)
        rest = self._take(left)
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        return tuple(map(np.concatenate, zip(rest, self._take(batch_size - left), strict=True)))


class Datasets(NamedTuple):
    train: DataSet
    validation: DataSet
    test: DataSet


def _contents(folder: Path, name: str, source_url: str) -> tuple[Path, bytes]:
    """Of the file under any name that unpacking gives it. It is fetched if there is none."""
    packed = folder / f"{name}.gz"
    found = [
        path
        for path in (packed, folder / name, folder / name.replace("-idx", ".idx"))
        if path.is_file()
    ]
    if not found:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with urllib.request.urlopen(
                source_url + packed.name, timeout=_DOWNLOAD_TIMEOUT
            ) as response:
                contents = response.read()
        except OSError as error:
            raise OSError(
                f"{packed} is absent, and cannot be fetched from {source_url}: {error}"
            ) from error
        unfinished = packed.with_suffix(f".{os.getpid()}.part")
        unfinished.write_bytes(contents)
        unfinished.replace(packed)
        print("Successfully downloaded", packed.name, len(contents), "bytes.")
    path = found[0] if found else packed
    print("Extracting", path)
    return path, gzip.decompress(path.read_bytes()) if path == packed else path.read_bytes()


def _read_idx(folder: Path, name: str, rank: int, source_url: str) -> Array:
    path, contents = _contents(folder, name, source_url)
    start = 4 + 4 * rank
    dims = [int.from_bytes(contents[at : at + 4], "big") for at in range(4, start, 4)]
    if contents[:4] != bytes([0, 0, 8, rank]) or len(contents) != start + math.prod(dims):
        raise ValueError(f"{path} is not a whole IDX file of bytes in {rank} dimensions")
    return np.frombuffer(contents, np.uint8, offset=start).reshape(dims)


def dense_to_one_hot(labels_dense: Array, num_classes: int) -> Array:
    return np.eye(num_classes)[labels_dense.ravel()]


def read_data_sets(
    train_dir: str | os.PathLike[str],
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = DEFAULT_SOURCE_URL,
) -> Datasets:
    """Reads the four files from `train_dir`, gzipped or not, and downloads any that is absent."""
    if fake_data:
        return Datasets(
            *(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in Datasets._fields)
        )

    def read(part: str) -> tuple[Array, Array]:
        folder, url = Path(train_dir), source_url or DEFAULT_SOURCE_URL
        images = _read_idx(folder, f"{part}-images-idx3-ubyte", 3, url)[..., None]
        labels = _read_idx(folder, f"{part}-labels-idx1-ubyte", 1, url)
        return images, dense_to_one_hot(labels, _CLASSES) if one_hot else labels

    (images, labels), test = read("train"), read("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(
            f"validation_size must be between 0 and {len(images)}, not {validation_size}"
        )
    cut = validation_size
    parts = (images[cut:], labels[cut:]), (images[:cut], labels[:cut]), test
    return Datasets(*(DataSet(*part, False, one_hot, dtype, reshape, seed) for part in parts))
