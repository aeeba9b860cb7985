"""The two image networks that the CPU's benchmark takes from Keras, in the ops that it uses."""

import numpy as np

from tools.bench.graphs import Tensor, dense, normal, placeholder, tf, weights
from tools.bench.workload import Workload
from tools.oracle.dtypes import Array

RESNET_STAGES = ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2))  # Width, blocks, stride.
EPSILON = 1e-3


def statistics(depth: int) -> list[Array]:
    """A batch norm's scale, offset, mean and variance."""
    scale, offset, mean, spread = normal(4, depth, scale=0.1)
    return [0.8 + scale, offset, mean, np.exp(spread)]


def _variable(value: Array) -> Tensor:
    return tf.Variable(value, use_resource=True)


def _normalized(x: Tensor) -> Tensor:
    vectors = map(_variable, statistics(x.shape[-1]))
    return tf.nn.fused_batch_norm(x, *vectors, epsilon=EPSILON, is_training=False)[0]


def _layer(x: Tensor, size: int, depth: int, stride: int = 1, padding: str = "SAME") -> Tensor:
    kernel = _variable(weights(size, size, x.shape[-1], depth))
    return _normalized(tf.nn.conv2d(x, kernel, stride, padding))


def _padded(x: Tensor, amount: int) -> Tensor:
    return tf.pad(x, [[0, 0], [amount, amount], [amount, amount], [0, 0]])


def _classifier(x: Tensor, image: Array) -> Workload:
    return Workload({"input:0": image}, [dense(tf.reduce_mean(x, [1, 2]), 1000, _variable).name])


def resnet50() -> Workload:
    image = normal(1, 224, 224, 3)
    x = tf.nn.relu(_layer(_padded(placeholder("input", image), 3), 7, 64, 2, "VALID"))
    x = tf.nn.max_pool(_padded(x, 1), 3, 2, "VALID")
    for width, blocks, first_stride in RESNET_STAGES:
        for block in range(blocks):
            stride = first_stride if block == 0 else 1
            shortcut = _layer(x, 1, 4 * width, stride) if block == 0 else x
            y = tf.nn.relu(_layer(tf.nn.relu(_layer(x, 1, width, stride)), 3, width))
            x = tf.nn.relu(shortcut + _layer(y, 1, 4 * width))
    return _classifier(x, image)


def mobilenet_v2() -> Workload:
    image = normal(1, 224, 224, 3)
    x = tf.nn.relu6(_layer(placeholder("input", image), 3, 32, 2))
    stages = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for stage, (depth, blocks, first_stride) in enumerate(stages):
        for block in range(blocks):
            stride = first_stride if block == 0 else 1
            y = tf.nn.relu6(_layer(x, 1, 6 * x.shape[-1])) if stage > 0 else x
            kernel = _variable(normal(3, 3, y.shape[-1], 1, scale=0.5))
            y = tf.nn.depthwise_conv2d_native(y, kernel, [1, stride, stride, 1], "SAME")
            y = _layer(tf.nn.relu6(_normalized(y)), 1, depth)
            x = x + y if block > 0 else y
    return _classifier(tf.nn.relu6(_layer(x, 1, 1280)), image)
