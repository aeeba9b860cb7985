"""Trains the demo's classifier with TensorFlow, and writes it with its labels and pictures.

Needs tensorflow-cpu, and Debian's dataset-fashion-mnist. The results are committed, so this runs
only when they are to change.
"""

import gzip
from pathlib import Path

import numpy as np
import numpy.typing as npt
import tensorflow as tf

DATA = Path("/usr/share/datasets/fashion-mnist")
HERE = Path(__file__).parent
LABELS = [
    "T-shirt", "trouser", "pullover", "dress", "coat",
    "sandal", "shirt", "sneaker", "bag", "ankle boot",
]  # fmt: skip
PICTURED = ["trouser", "sneaker", "bag", "dress"]
EPOCHS, BATCH = 3, 100
v1 = tf.compat.v1


def read(part: str) -> tuple[npt.NDArray[np.uint8], npt.NDArray[np.uint8]]:
    images = gzip.decompress((DATA / f"{part}-images-idx3-ubyte.gz").read_bytes())
    classes = gzip.decompress((DATA / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28, 1)
    return pixels, np.frombuffer(classes, np.uint8, offset=8)


def network(pixels: tf.Tensor) -> tf.Tensor:
    def bias(x: tf.Tensor, name: str) -> tf.Tensor:
        zeros = v1.zeros_initializer()
        return tf.nn.bias_add(x, v1.get_variable(f"{name}/bias", x.shape[-1], initializer=zeros))

    x = pixels / 255
    for name, depth in (("conv1", 16), ("conv2", 32)):
        kernel = v1.get_variable(f"{name}/kernel", (3, 3, x.shape[-1], depth))
        x = tf.nn.max_pool(tf.nn.relu(bias(tf.nn.conv2d(x, kernel, 1, "SAME"), name)), 2, 2, "SAME")
    x = tf.reshape(x, (-1, 7 * 7 * 32))
    x = tf.nn.relu(bias(x @ v1.get_variable("hidden/kernel", (7 * 7 * 32, 48)), "hidden"))
    return bias(x @ v1.get_variable("logits/kernel", (48, len(LABELS))), "logits")


def main() -> None:
    (images, classes), (test_images, test_classes) = read("train"), read("t10k")
    with tf.Graph().as_default() as graph, v1.Session() as session:
        v1.set_random_seed(1)
        image = v1.placeholder(tf.float32, (None, 28, 28, 1), "image")
        wanted = v1.placeholder(tf.int32, (None,))
        logits = network(image)
        probabilities = tf.nn.softmax(logits, name="probabilities")
        loss = v1.losses.sparse_softmax_cross_entropy(wanted, logits)
        step = v1.train.AdamOptimizer(2e-3).minimize(loss)

        session.run(v1.global_variables_initializer())
        rng = np.random.default_rng(1)
        for _ in range(EPOCHS):
            for batch in rng.permutation(len(images)).reshape(-1, BATCH):
                session.run(step, {image: images[batch], wanted: classes[batch]})
        guesses = session.run(probabilities, {image: test_images}).argmax(1)
        print(f"test accuracy: {np.mean(guesses == test_classes):.1%}")

        frozen = v1.graph_util.convert_variables_to_constants(
            session, graph.as_graph_def(), ["probabilities"]
        )
        (HERE / "fashion.pb").write_bytes(frozen.SerializeToString())
        (HERE / "labels.txt").write_text("\n".join(LABELS) + "\n")
        for label in PICTURED:  # The first of its kind in the test set.
            picture = test_images[test_classes == LABELS.index(label)][0]
            (HERE / f"{label}.png").write_bytes(session.run(tf.io.encode_png(picture)))


if __name__ == "__main__":
    main()
