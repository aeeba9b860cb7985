"""The benchmark's Keras models: published architectures, whose weights are seeded.

Each is timed as a SavedModel, on a batch of one unless BATCHES says otherwise.
"""

import tensorflow as tf
import tf_keras as keras

layers = keras.layers
BATCHES = {"bidirectional_gru": 4, "odd_channels": 8}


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
