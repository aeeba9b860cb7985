"""Fully connected layers, those without variables, and chains of layers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tailrace.v1 as tf
from tailrace.v1.contrib.framework._arg_scope import add_arg_scope
from tailrace.v1.contrib.framework._variables import model_variable
from tailrace.v1.contrib.layers._weights import xavier_initializer
from tailrace.v1.contrib.layers.utils import (
    collect_named_outputs,
    get_variable_collections,
    last_dimension,
)
from tailrace.v1.nn import _activations


class Recipe(NamedTuple):
    """The last arguments of each layer with weights, in their order."""

    activation_fn: Any = _activations.relu
    normalizer_fn: Any = None
    normalizer_params: Any = None
    weights_initializer: Any = xavier_initializer()
    weights_regularizer: Any = None
    biases_initializer: Any = tf.zeros_initializer
    biases_regularizer: Any = None
    reuse: Any = None
    variables_collections: Any = None
    outputs_collections: Any = None
    trainable: bool = True
    scope: Any = None

    def open(self, default_name: str, inputs: Any) -> tf.variable_scope:
        return tf.variable_scope(self.scope, default_name, [inputs], reuse=self.reuse)

    def _variable(self, name: str, role: str, shape: Any, like: tf.Tensor, **options: Any) -> Any:
        keys = get_variable_collections(self.variables_collections, role)
        return model_variable(
            name,
            shape,
            like.dtype.base_dtype,
            trainable=self.trainable,
            collections=keys,
            **options,
        )

    def weights(self, shape: Any, like: tf.Tensor, name: str = "weights") -> Any:
        options = {"initializer": self.weights_initializer, "regularizer": self.weights_regularizer}
        return self._variable(name, "weights", shape, like, **options)

    def finish(self, outputs: tf.Tensor, size: int, data_format: str | None = None) -> tf.Tensor:
        """Adds the normalizer or else the biases, and then the activation."""
        if self.normalizer_fn is not None:
            outputs = self.normalizer_fn(outputs, **(self.normalizer_params or {}))
        elif self.biases_initializer is not None:
            options = {
                "initializer": self.biases_initializer,
                "regularizer": self.biases_regularizer,
            }
            biases = self._variable("biases", "biases", [size], outputs, **options)
            outputs = _activations.bias_add(outputs, biases, data_format)
        return activated(outputs, self.activation_fn, self.outputs_collections)


def activated(outputs: tf.Tensor, activation_fn: Any, collections: Any) -> tf.Tensor:
    """Also collects the result, under the name of the current variable scope."""
    if activation_fn is not None:
        outputs = activation_fn(outputs)
    return collect_named_outputs(collections, tf.get_variable_scope().name, outputs)


@add_arg_scope
def fully_connected(inputs: Any, num_outputs: Any, *args: Any, **options: Any) -> tf.Tensor:
    recipe, size = Recipe(*args, **options), int(num_outputs)
    with recipe.open("fully_connected", inputs):
        inputs = tf.convert_to_tensor(inputs)
        weights = recipe.weights([last_dimension(inputs.shape, 2), size], inputs)
        if inputs.shape.rank == 2:
            return recipe.finish(tf.matmul(inputs, weights), size)
        outputs = tf.tensordot(inputs, weights, [[len(inputs.shape) - 1], [0]])
        outputs.set_shape(inputs.shape[:-1].concatenate([size]))
        return recipe.finish(outputs, size)


linear = functools.partial(fully_connected, activation_fn=None)
relu = functools.partial(fully_connected, activation_fn=_activations.relu)
relu6 = functools.partial(fully_connected, activation_fn=_activations.relu6)


@add_arg_scope
def bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = tf.zeros_initializer,
    regularizer: Any = None,
    data_format: str = "NHWC",
    **options: Any,
) -> tf.Tensor:
    recipe = Recipe(
        activation_fn, biases_initializer=initializer, biases_regularizer=regularizer, **options
    )
    with recipe.open("BiasAdd", inputs):
        inputs = tf.convert_to_tensor(inputs)
        size = inputs.shape.as_list()[1 if data_format == "NCHW" else -1]
        return recipe.finish(inputs, size, data_format)


@add_arg_scope
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> tf.Tensor:
    with tf.variable_scope(scope, "Dropout", [inputs]) as own:
        layer = tf.layers.Dropout(1 - keep_prob, noise_shape, seed, own.name, _scope=own)
        return activated(layer(inputs, training=is_training), None, outputs_collections)


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> tf.Tensor:
    with tf.name_scope(scope, "Flatten", [inputs]) as name:
        return collect_named_outputs(outputs_collections, name, tf.layers.flatten(inputs))


@add_arg_scope
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(scope, "OneHotEncoding", [labels, num_classes]) as name:
        outputs = tf.one_hot(labels, num_classes, on_value, off_value)
        return collect_named_outputs(outputs_collections, name, outputs)


@add_arg_scope
def softmax(logits: Any, scope: Any = None) -> tf.Tensor:
    with tf.variable_scope(scope, "softmax", [logits]):
        # Frozen networks are known by the name of the second reshape, as in Predictions/Reshape_1.
        logits = tf.convert_to_tensor(logits)
        rows = _activations.softmax(tf.reshape(logits, [-1, last_dimension(logits.shape, 2)]))
        outputs = tf.reshape(rows, tf.shape(logits))
        outputs.set_shape(logits.shape)
        return outputs


@add_arg_scope
def maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> tf.Tensor:
    with tf.variable_scope(scope, "MaxOut", [inputs]):
        axis %= len(inputs.shape)
        return tf.reduce_max(tf.stack(tf.split(inputs, num_units, axis), axis), axis + 1)


def unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: Any = None) -> tf.Tensor:
    with tf.variable_scope(scope, "UnitNorm", [inputs]):
        return inputs / tf.sqrt(epsilon + tf.reduce_sum(tf.square(inputs), dim, keepdims=True))


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError("embed_sequence needs vocab_size and embed_dim, unless it reuses a table")
    with tf.variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim]
        table = model_variable(
            "embeddings",
            shape,
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        return tf.nn.embedding_lookup(table, ids)


def _chain(
    default_name: str,
    inputs: Any,
    layer: Callable[..., Any],
    arguments: Any,
    options: dict[str, Any],
) -> Any:
    scope = options.pop("scope", None)
    with tf.variable_scope(scope, default_name, [inputs]):
        stem = scope or getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
        for number, args in enumerate(arguments, 1):
            inputs = layer(inputs, *args, scope=f"{stem}_{number}", **options)
        return inputs


def repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Applies a layer again and again, in the scopes name/name_1, name/name_2 and so on."""
    return _chain("Repeat", inputs, layer, [args] * repetitions, kwargs)


def stack(inputs: Any, layer: Any, stack_args: Any, **kwargs: Any) -> Any:
    """As `repeat`, with other arguments each time."""
    arguments = [each if isinstance(each, (list, tuple)) else [each] for each in stack_args]
    return _chain("Stack", inputs, layer, arguments, kwargs)
