"""Builds ResNet-50 with the v1 API from published ImageNet weights, freezes it, and labels photos.

    pip install huggingface_hub safetensors protobuf
    python resnet.py photo.jpg

The weights are Microsoft's (microsoft/resnet-50 on huggingface.co, Apache-2.0).
"""

import argparse
import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import tailrace
import tailrace.v1 as tf

BLOCKS_PER_STAGE = (3, 4, 6, 3)
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ResNet:
    """Its variable scopes spell the names that the weights have in their file."""

    def __init__(self, weights: dict[str, Any]) -> None:
        self._weights = weights

    def _variable(self, name: str, axes: tuple[int, ...] | None = None) -> Any:
        value = self._weights[f"{tf.get_variable_scope().name}/{name}".replace("/", ".")]
        return tf.get_variable(name, initializer=value.transpose(axes))

    def _convolution(self, x: tf.Tensor, scope: str, stride: int = 1) -> tf.Tensor:
        with tf.variable_scope(scope):
            kernel = self._variable("convolution/weight", (2, 3, 1, 0))
            x = tf.nn.conv2d(padded(x, kernel.shape[0] // 2), kernel, stride, "VALID")
            names = "running_mean", "running_var", "bias", "weight"
            statistics = [self._variable(f"normalization/{name}") for name in names]
            return tf.nn.batch_normalization(x, *statistics, 1e-5)

    def _block(self, x: tf.Tensor, stride: int, is_first: bool) -> tf.Tensor:
        y = tf.nn.relu(self._convolution(x, "layer/0"))
        y = tf.nn.relu(self._convolution(y, "layer/1", stride))
        y = self._convolution(y, "layer/2")
        return tf.nn.relu(y + (self._convolution(x, "shortcut", stride) if is_first else x))

    def __call__(self, images: tf.Tensor) -> tf.Tensor:
        x = tf.nn.relu(self._convolution(images, "resnet/embedder/embedder", 2))
        x = tf.nn.max_pool(padded(x, 1), 3, 2, "VALID")
        for stage, blocks in enumerate(BLOCKS_PER_STAGE):
            for block in range(blocks):
                with tf.variable_scope(f"resnet/encoder/stages/{stage}/layers/{block}"):
                    x = self._block(x, 2 if stage > 0 and block == 0 else 1, block == 0)
        with tf.variable_scope("classifier/1"):
            return tf.reduce_mean(x, [1, 2]) @ self._variable("weight") + self._variable("bias")


def padded(x: tf.Tensor, margin: int) -> tf.Tensor:
    return tf.pad(x, [[0, 0], [margin, margin], [margin, margin], [0, 0]]) if margin else x


def decoded(contents: tf.Tensor) -> tf.Tensor:
    """The middle of a picture, as a batch of one."""
    image = tf.image.decode_image(contents, 3, expand_animations=False)
    side = tf.reduce_min(tf.shape(image)[:2]) * 7 // 8
    square = tf.image.resize_with_crop_or_pad(image, side, side)
    return (tf.image.resize_area([square], [224, 224]) / 255 - MEAN) / DEVIATION


def freeze(weights: dict[str, Any], file: Path) -> None:
    with tf.Session(graph=tf.Graph()) as session:
        logits = ResNet(weights)(decoded(tf.placeholder(tf.string, [], "photo")))
        tf.nn.softmax(logits[0], name="probabilities")
        session.run(tf.global_variables_initializer())
        frozen = tf.graph_util.convert_variables_to_constants(
            session, session.graph_def, ["probabilities"]
        )
    tf.train.write_graph(frozen, file.parent, file.name, as_text=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Labels photos with ResNet-50.")
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--frozen", type=Path, default=Path("resnet50.pb"), help="made if absent")
    arguments = parser.parse_args()

    config = Path(hf_hub_download("microsoft/resnet-50", "config.json"))
    labels = json.loads(config.read_bytes())["id2label"]
    if not arguments.frozen.exists():
        freeze(
            load_file(hf_hub_download("microsoft/resnet-50", "model.safetensors")), arguments.frozen
        )
    model = tailrace.load(arguments.frozen)
    for photo in arguments.photos:
        probabilities = model(photo=photo.read_bytes())["probabilities"]
        best = probabilities.argmax()
        print(f"{photo}: {labels[str(best)]} ({probabilities[best]:.1%})")


if __name__ == "__main__":
    main()
