"""The benchmark's networks that are written with TF1's API. Each builds the default graph."""

import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from tools.bench.workload import Workload
from tools.oracle.dtypes import Array

# The GPU's benchmark needs no TensorFlow, and builds them with Tailrace.
tf = importlib.import_module(os.environ.get("BENCH_V1_MODULE", "tensorflow.compat.v1"))
Tensor = Any
Holder = Callable[[Array], Tensor]  # Makes weights a constant or a variable.
_TRAINING_BATCH = 64


def normal(*shape: int, scale: float = 1.0) -> Array:
    return np.random.normal(0, scale, shape).astype(np.float32)


def weights(*shape: int) -> Array:
    return normal(*shape, scale=float(np.sqrt(2 / np.prod(shape[:-1]))))


def placeholder(name: str, value: Array) -> Tensor:
    return tf.placeholder(value.dtype, (None, *value.shape[1:]), name)


def dense(x: Tensor, width: int, hold: Holder = tf.constant) -> Tensor:
    product = tf.matmul(x, hold(weights(x.shape[-1], width)))
    return tf.nn.bias_add(product, hold(normal(width, scale=0.1)))


def _conv(x: Tensor, size: int, depth: int, stride: int = 1, hold: Holder = tf.constant) -> Tensor:
    y = tf.nn.conv2d(x, hold(weights(size, size, x.shape[-1], depth)), stride, "SAME")
    return tf.nn.relu(tf.nn.bias_add(y, hold(normal(depth, scale=0.1))))


def increment() -> Workload:
    counter = tf.get_variable("v1", [3], initializer=tf.zeros_initializer(), use_resource=False)
    return Workload({}, [counter.assign(counter + 1).name])


def small_mlp() -> Workload:
    features = normal(1, 32)
    x = placeholder("input", features)
    for width in (64, 64, 32):
        x = tf.nn.relu(dense(x, width))
    return Workload({"input:0": features}, [tf.nn.softmax(dense(x, 8)).name])


def lstm_loop() -> Workload:
    frames = normal(1, 100, 40)
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.LSTMCell(128) for _ in range(2)])
    outputs, _ = tf.nn.dynamic_rnn(cell, placeholder("input", frames), dtype=tf.float32)
    return Workload({"input:0": frames}, [outputs.name])


def inception_v1() -> Workload:
    def mixed(x: Tensor, a: int, b1: int, b2: int, c1: int, c2: int, d: int) -> Tensor:
        pooled = tf.nn.max_pool(x, 3, 1, "SAME")
        towers = [_conv(x, 1, a), _conv(_conv(x, 1, b1), 3, b2), _conv(_conv(x, 1, c1), 5, c2)]
        return tf.concat([*towers, _conv(pooled, 1, d)], 3)

    stages = [
        [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
        [(192, 96, 208, 16, 48, 64), (160, 112, 224, 24, 64, 64), (128, 128, 256, 24, 64, 64),
         (112, 144, 288, 32, 64, 64), (256, 160, 320, 32, 128, 128)],
        [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
    ]  # fmt: skip
    image = normal(1, 224, 224, 3)
    x = tf.nn.max_pool(_conv(placeholder("input", image), 7, 64, 2), 3, 2, "SAME")
    x = _conv(_conv(tf.nn.lrn(x, 2, 1.0, 1e-4, 0.75), 1, 64), 3, 192)
    x = tf.nn.lrn(x, 2, 1.0, 1e-4, 0.75)
    for stage in stages:
        x = tf.nn.max_pool(x, 3, 2, "SAME")
        for widths in stage:
            x = mixed(x, *widths)
    logits = dense(tf.reshape(tf.nn.avg_pool(x, 7, 1, "VALID"), [-1, 1024]), 1008)
    return Workload({"input:0": image}, [logits.name])


def bert_6x384() -> Workload:
    vocabulary, length, width, heads = 30522, 128, 384, 12

    def layer_norm(x: Tensor) -> Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        shift, scale = normal(width, scale=0.1), 1 + normal(width, scale=0.1)
        return tf.nn.batch_normalization(x, mean, variance, shift, scale, 1e-12)

    def gelu(x: Tensor) -> Tensor:
        return x * 0.5 * (1.0 + tf.math.erf(x / 2**0.5))

    def split_heads(x: Tensor) -> Tensor:
        return tf.transpose(tf.reshape(x, [-1, length, heads, width // heads]), [0, 2, 1, 3])

    tokens = np.random.randint(0, vocabulary, (1, length), np.int32)
    x = tf.gather(normal(vocabulary, width), placeholder("tokens", tokens)) + normal(length, width)
    x = layer_norm(tf.reshape(x, [-1, width]))
    for _ in range(6):
        query, key, value = (split_heads(dense(x, width)) for _ in range(3))
        scores = tf.matmul(query, key, transpose_b=True) * (width // heads) ** -0.5
        context = tf.transpose(tf.matmul(tf.nn.softmax(scores), value), [0, 2, 1, 3])
        x = layer_norm(x + dense(tf.reshape(context, [-1, width]), width))
        x = layer_norm(x + dense(gelu(dense(x, 4 * width)), width))
    return Workload({"tokens:0": tokens}, [x.name])


def _training(network: Callable[[Tensor], Tensor]) -> Workload:
    images, labels = normal(_TRAINING_BATCH, 28, 28, 1), np.random.randint(0, 10, _TRAINING_BATCH)
    logits = network(placeholder("images", images))
    loss = tf.losses.sparse_softmax_cross_entropy(placeholder("labels", labels), logits)
    step = tf.train.AdamOptimizer(1e-4).minimize(loss)
    return Workload({"images:0": images, "labels:0": labels}, [loss.name], [step.name])


def train_mlp() -> Workload:
    def network(x: Tensor) -> Tensor:
        x = tf.reshape(x, [-1, 784])
        for width in (256, 128):
            x = tf.nn.relu(dense(x, width, tf.Variable))
        return dense(x, 10, tf.Variable)

    return _training(network)


def train_convnet() -> Workload:
    def network(x: Tensor) -> Tensor:
        for depth in (32, 64):
            x = tf.nn.max_pool(_conv(x, 3, depth, hold=tf.Variable), 2, 2, "SAME")
        x = tf.nn.relu(dense(tf.reshape(x, [-1, 7 * 7 * 64]), 128, tf.Variable))
        return dense(x, 10, tf.Variable)

    return _training(network)
