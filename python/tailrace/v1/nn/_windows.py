"""The arguments that convolutions and pooling share: layouts, strides and paddings."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

import tailrace.v1 as tf


class Layout(NamedTuple):
    """Where the spatial axes of a batch of sequences, images or volumes are."""

    rank: int
    channels_first: bool

    @staticmethod
    def of(rank: int, data_format: str | None) -> Layout:
        if rank not in (1, 2, 3):
            raise ValueError(f"There can be 1, 2 or 3 spatial dimensions, not {rank}")
        if data_format in ("NCW", "NCHW", "NCDHW", "channels_first"):
            return Layout(rank, True)
        if data_format in (None, "NWC", "NHWC", "NDHWC", "channels_last"):
            return Layout(rank, False)
        raise ValueError(f"Unknown data_format {data_format!r}")

    @property
    def data_format(self) -> str:
        axes = "DHW"[-self.rank :]
        return f"NC{axes}" if self.channels_first else f"N{axes}C"

    @property
    def channel_axis(self) -> int:
        return 1 if self.channels_first else self.rank + 1

    @property
    def spatial_axes(self) -> range:
        first = 2 if self.channels_first else 1
        return range(first, first + self.rank)

    def arrange(self, batch: Any, spatial: list[Any], channels: Any) -> list[Any]:
        return [batch, channels, *spatial] if self.channels_first else [batch, *spatial, channels]

    def spatial(self, sizes: Any, name: str) -> list[int]:
        """A number for each spatial axis, from one for all, one for each, or one for every axis."""
        full = self.full(sizes, name)
        if full[0] != 1 or full[self.channel_axis] != 1:
            raise ValueError(f"`{name}` must be 1 for the batch and the channels, but is {sizes}")
        return [full[axis] for axis in self.spatial_axes]

    def full(self, sizes: Any, name: str) -> list[int]:
        """As `spatial`, with numbers for the batch and the channels too."""
        given = [int(size) for size in np.ravel(1 if sizes is None else sizes)]
        if len(given) == self.rank + 2:
            return given
        if len(given) not in (1, self.rank):
            raise ValueError(f"`{name}` needs 1, {self.rank} or {self.rank + 2} numbers: {sizes}")
        return self.arrange(1, given * (self.rank // len(given)), 1)


def dims_of(x: tf.Tensor) -> list[Any]:
    """Each dimension as a number if it is known, or else as a tensor."""
    return [tf.shape(x)[i] if dim is None else dim for i, dim in enumerate(x.shape.as_list())]


def spatial_rank(*tensors: Any) -> int:
    for tensor in tensors:
        if (rank := tf.convert_to_tensor(tensor).shape.rank) is not None:
            return rank - 2
    raise ValueError("The rank of the input must be known")


def padding_attrs(padding: Any) -> dict[str, Any]:
    if isinstance(padding, (list, tuple)):
        return {"padding": "EXPLICIT", "explicit_paddings": np.ravel(padding)}
    if padding is None:
        raise ValueError("`padding` must be 'SAME', 'VALID', or a pair of numbers for each axis")
    return {"padding": padding}
