"""The benchmark's networks: published architectures with seeded weights.

One that returns a Workload has built TensorFlow's default graph. One that returns a Keras model
is timed as a SavedModel, on a batch of one unless BATCHES says otherwise.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
import tf_keras as keras

from tools.bench.workload import Workload
from tools.oracle.dtypes import Array

v1, layers = tf.compat.v1, keras.layers
Holder = Callable[[Array], tf.Tensor]  # Makes weights a constant or a variable.
BATCHES = {"bidirectional_gru": 4, "odd_channels": 8}
_TRAINING_BATCH = 64


def normal(*shape: int, scale: float = 1.0) -> Array:
    return np.random.normal(0, scale, shape).astype(np.float32)


def _weights(*shape: int) -> Array:
    return normal(*shape, scale=float(np.sqrt(2 / np.prod(shape[:-1]))))


def _placeholder(name: str, value: Array) -> tf.Tensor:
    return v1.placeholder(value.dtype, (None, *value.shape[1:]), name)


def _dense(x: tf.Tensor, width: int, hold: Holder = tf.constant) -> tf.Tensor:
    product = tf.matmul(x, hold(_weights(x.shape[-1], width)))
    return tf.nn.bias_add(product, hold(normal(width, scale=0.1)))


def _conv(
    x: tf.Tensor, size: int, depth: int, stride: int = 1, hold: Holder = tf.constant
) -> tf.Tensor:
    y = tf.nn.conv2d(x, hold(_weights(size, size, x.shape[-1], depth)), stride, "SAME")
    return tf.nn.relu(tf.nn.bias_add(y, hold(normal(depth, scale=0.1))))


def increment() -> Workload:
    counter = v1.get_variable("v1", [3], initializer=v1.zeros_initializer(), use_resource=False)
    return Workload({}, [counter.assign(counter + 1).name])


def small_mlp() -> Workload:
    features = normal(1, 32)
    x = _placeholder("input", features)
    for width in (64, 64, 32):
        x = tf.nn.relu(_dense(x, width))
    return Workload({"input:0": features}, [tf.nn.softmax(_dense(x, 8)).name])


def lstm_loop() -> Workload:
    frames = normal(1, 100, 40)
    cell = v1.nn.rnn_cell.MultiRNNCell([v1.nn.rnn_cell.LSTMCell(128) for _ in range(2)])
    outputs, _ = v1.nn.dynamic_rnn(cell, _placeholder("input", frames), dtype=tf.float32)
    return Workload({"input:0": frames}, [outputs.name])


def mobilenet_v2() -> keras.Model:
    return keras.applications.MobileNetV2((224, 224, 3), weights=None, classifier_activation=None)


def resnet50() -> keras.Model:
    return keras.applications.ResNet50(weights=None, classifier_activation=None)


def efficientnet_b0() -> keras.Model:
    return keras.applications.EfficientNetB0(weights=None, classifier_activation=None)


def densenet121() -> keras.Model:
    return keras.applications.DenseNet121(weights=None, classifier_activation=None)


def unet() -> keras.Model:
    def twice(x: tf.Tensor, depth: int) -> tf.Tensor:
        for _ in range(2):
            x = layers.Conv2D(depth, 3, padding="same", activation="relu")(x)
        return x

    x = image = keras.Input((128, 128, 3))
    skips = []
    for depth in (32, 64, 128):
        skips.append(twice(x, depth))
        x = layers.MaxPool2D()(skips[-1])
    x = twice(x, 256)
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, 2)(x)
        x = twice(layers.Concatenate()([x, skip]), skip.shape[-1])
    return keras.Model(image, layers.Conv2D(2, 1)(x))


def keras_attention() -> keras.Model:
    x = tokens = keras.Input((196, 256))
    for _ in range(4):
        y = layers.LayerNormalization(epsilon=1e-6)(x)
        x = x + layers.MultiHeadAttention(4, 64)(y, y)
        y = layers.Dense(1024, "gelu")(layers.LayerNormalization()(x))
        x = x + layers.Dense(256)(y)
    return keras.Model(tokens, x)


def bidirectional_gru() -> keras.Model:
    x = frames = keras.Input((80, 64))
    for _ in range(2):
        x = layers.Bidirectional(layers.GRU(96, return_sequences=True))(x)
    return keras.Model(frames, layers.Dense(30)(x))


def odd_channels() -> keras.Model:
    x = image = keras.Input((75, 75, 3))
    for depth in (19, 37, 75):
        x = layers.Conv2D(depth, 3, padding="same")(x)
        x = layers.LeakyReLU()(layers.BatchNormalization()(x))
        x = layers.MaxPool2D()(layers.SeparableConv2D(depth, 3, activation="relu")(x))
    return keras.Model(image, layers.Dense(11)(layers.GlobalAveragePooling2D()(x)))


def inception_v1() -> Workload:
    def mixed(x: tf.Tensor, a: int, b1: int, b2: int, c1: int, c2: int, d: int) -> tf.Tensor:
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
    x = tf.nn.max_pool(_conv(_placeholder("input", image), 7, 64, 2), 3, 2, "SAME")
    x = _conv(_conv(tf.nn.lrn(x, 2, 1.0, 1e-4, 0.75), 1, 64), 3, 192)
    x = tf.nn.lrn(x, 2, 1.0, 1e-4, 0.75)
    for stage in stages:
        x = tf.nn.max_pool(x, 3, 2, "SAME")
        for widths in stage:
            x = mixed(x, *widths)
    logits = _dense(tf.reshape(tf.nn.avg_pool(x, 7, 1, "VALID"), [-1, 1024]), 1008)
    return Workload({"input:0": image}, [logits.name])


def bert_6x384() -> Workload:
    vocabulary, length, width, heads = 30522, 128, 384, 12

    def layer_norm(x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        shift, scale = normal(width, scale=0.1), 1 + normal(width, scale=0.1)
        return tf.nn.batch_normalization(x, mean, variance, shift, scale, 1e-12)

    def gelu(x: tf.Tensor) -> tf.Tensor:
        return x * 0.5 * (1.0 + tf.math.erf(x / 2**0.5))

    def split_heads(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(tf.reshape(x, [-1, length, heads, width // heads]), [0, 2, 1, 3])

    tokens = np.random.randint(0, vocabulary, (1, length), np.int32)
    x = tf.gather(normal(vocabulary, width), _placeholder("tokens", tokens)) + normal(length, width)
    x = layer_norm(tf.reshape(x, [-1, width]))
    for _ in range(6):
        query, key, value = (split_heads(_dense(x, width)) for _ in range(3))
        scores = tf.matmul(query, key, transpose_b=True) * (width // heads) ** -0.5
        context = tf.transpose(tf.matmul(tf.nn.softmax(scores), value), [0, 2, 1, 3])
        x = layer_norm(x + _dense(tf.reshape(context, [-1, width]), width))
        x = layer_norm(x + _dense(gelu(_dense(x, 4 * width)), width))
    return Workload({"tokens:0": tokens}, [x.name])


def _training(network: Callable[[tf.Tensor], tf.Tensor]) -> Workload:
    images, labels = normal(_TRAINING_BATCH, 28, 28, 1), np.random.randint(0, 10, _TRAINING_BATCH)
    logits = network(_placeholder("images", images))
    loss = v1.losses.sparse_softmax_cross_entropy(_placeholder("labels", labels), logits)
    step = v1.train.AdamOptimizer(1e-4).minimize(loss)
    return Workload({"images:0": images, "labels:0": labels}, [loss.name], [step.name])


def train_mlp() -> Workload:
    def network(x: tf.Tensor) -> tf.Tensor:
        x = tf.reshape(x, [-1, 784])
        for width in (256, 128):
            x = tf.nn.relu(_dense(x, width, v1.Variable))
        return _dense(x, 10, v1.Variable)

    return _training(network)


def train_convnet() -> Workload:
    def network(x: tf.Tensor) -> tf.Tensor:
        for depth in (32, 64):
            x = tf.nn.max_pool(_conv(x, 3, depth, hold=v1.Variable), 2, 2, "SAME")
        x = tf.nn.relu(_dense(tf.reshape(x, [-1, 7 * 7 * 64]), 128, v1.Variable))
        return _dense(x, 10, v1.Variable)

    return _training(network)
