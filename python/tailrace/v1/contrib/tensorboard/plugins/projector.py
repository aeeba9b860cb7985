"""The file that tells TensorBoard's embedding projector what to show."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


@dataclass(slots=True)
class SpriteMetadata:
    image_path: str = ""
    single_image_dim: list[int] = field(default_factory=list)


@dataclass(slots=True)
class EmbeddingInfo:
    tensor_name: str = ""
    metadata_path: str = ""
    bookmarks_path: str = ""
    tensor_shape: list[int] = field(default_factory=list)
    sprite: SpriteMetadata = field(default_factory=SpriteMetadata)
    tensor_path: str = ""


class _Embeddings(list[EmbeddingInfo]):
    def add(self, **fields: Any) -> EmbeddingInfo:
        self.append(EmbeddingInfo(**fields))
        return self[-1]


@dataclass(slots=True)
class ProjectorConfig:
    model_checkpoint_path: str = ""
    embeddings: _Embeddings = field(default_factory=_Embeddings)
    model_checkpoint_dir: str = ""


def _text_of(message: Any) -> str:
    """In protobuf's text format."""
    lines = []
    for name in message.__slots__:
        value = getattr(message, name)
        for item in value if isinstance(value, list) else filter(None, [value]):
            if isinstance(item, (str, os.PathLike)):
                lines.append(f"{name}: {json.dumps(os.fspath(item), ensure_ascii=False)}\n")
            elif not isinstance(item, (EmbeddingInfo, SpriteMetadata)):
                lines.append(f"{name}: {int(item)}\n")
            elif inner := _text_of(item):
                lines.append(f"{name} {{\n{inner}}}\n")
    return "".join(lines)


def visualize_embeddings(summary_writer: tf.summary.FileWriter, config: ProjectorConfig) -> None:
    path = os.path.join(summary_writer.get_logdir(), "projector_config.pbtxt")
    with open(path, "w", encoding="utf-8") as file:
        file.write(_text_of(config))
