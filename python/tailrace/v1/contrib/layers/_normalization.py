"""Normalising over a batch, a layer, an instance or a group of channels."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1.contrib.framework._arg_scope import add_arg_scope
from tailrace.v1.contrib.framework._variables import model_variable
from tailrace.v1.contrib.layers._basic import activated
from tailrace.v1.contrib.layers.utils import get_variable_collections
from tailrace.v1.layers._normalization import moving_updates, normalize_batch
from tailrace.v1.nn._normalization import batch_normalization, moments
from tailrace.v1.nn._windows import Layout, dims_of


def _parameters(
    wanted: dict[str, bool],
    shape: tf.TensorShape,
    dtype: Any,
    trainable: bool,
    collections: Any,
    initializers: Any = None,
    regularizers: Any = None,
) -> list[Any]:
    """A variable for each name that is wanted, and None for the others."""
    if not shape.is_fully_defined():
        raise ValueError(f"The dimensions that are normalised must be known, but are {shape}")

    def make(name: str) -> Any:
        usual = (
            tf.ones_initializer if name in ("gamma", "moving_variance") else tf.zeros_initializer
        )
        return model_variable(
            name,
            shape,
            dtype.base_dtype,
            initializer=(initializers or {}).get(name, usual),
            regularizer=(regularizers or {}).get(name),
            trainable=trainable,
            collections=get_variable_collections(collections, name),
        )

    return [make(name) if is_wanted else None for name, is_wanted in wanted.items()]


def _channel_axis(inputs: tf.Tensor, data_format: str) -> int:
    return 1 if Layout.of(2, data_format).channels_first else len(inputs.shape) - 1


@add_arg_scope
def batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: Any = None,
    param_regularizers: Any = None,
    updates_collections: Any = tf.GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Any = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: float = 0.99,
    adjustment: Any = None,
) -> tf.Tensor:
    """With `updates_collections` None, computing the result updates the moving averages."""
    if renorm or adjustment or zero_debias_moving_mean or batch_weights is not None:
        raise NotImplementedError(
            "Tailrace has no renorm, adjustment, zero_debias_moving_mean or batch_weights"
        )
    with tf.variable_scope(scope, "BatchNorm", [inputs], reuse=reuse):
        x = inputs = tf.convert_to_tensor(inputs)
        axis = _channel_axis(x, data_format)
        shape, dtype = x.shape[axis : axis + 1], tf.float32 if x.dtype.size < 4 else x.dtype
        fused = fused is not False and len(x.shape) in (2, 4) and dtype.base_dtype == tf.float32
        is_matrix = fused and len(x.shape) == 2
        # In this case TensorFlow's acts as tf.layers's: gamma is first, and frozen means frozen.
        is_like_core = updates_collections == tf.GraphKeys.UPDATE_OPS and not is_matrix
        order = -1 if is_like_core else 1
        wanted = dict([("beta", center), ("gamma", scale)][::order])
        given = variables_collections, param_initializers
        beta, gamma = _parameters(wanted, shape, dtype, trainable, *given, param_regularizers)[
            ::order
        ]
        moving = _parameters(
            {"moving_mean": True, "moving_variance": True}, shape, dtype, False, *given
        )
        if is_matrix:
            x, axis = tf.reshape(x, [-1, 1, 1, shape[0]]), 3
        outputs, *batch = normalize_batch(
            x, [axis], [gamma, beta, *moving], epsilon, is_training, fused
        )
        is_frozen = is_like_core and not trainable
        updates = [] if is_frozen else moving_updates(moving, batch, decay, is_training)
        if updates_collections is not None:
            for update in updates:
                tf.add_to_collections(updates_collections, update)
        elif updates:
            with tf.control_dependencies(updates):
                outputs = tf.identity(outputs)
        if is_matrix:
            outputs = tf.reshape(outputs, [-1, shape[0]])
        outputs.set_shape(inputs.shape)
        return activated(outputs, activation_fn, outputs_collections)


@add_arg_scope
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> tf.Tensor:
    with tf.variable_scope(scope, "LayerNorm", [inputs], reuse=reuse):
        x = tf.convert_to_tensor(inputs)
        if max(begin_norm_axis, begin_params_axis) >= len(x.shape):
            raise ValueError(f"The first axes of layer_norm must be within the shape {x.shape}")
        wanted, shape = {"beta": center, "gamma": scale}, x.shape[begin_params_axis:]
        beta, gamma = _parameters(wanted, shape, x.dtype, trainable, variables_collections)
        mean, variance = moments(x, list(range(len(x.shape))[begin_norm_axis:]), keepdims=True)
        epsilon = 1e-3 if x.dtype == tf.float16 else 1e-12
        outputs = batch_normalization(x, mean, variance, beta, gamma, epsilon)
        outputs.set_shape(x.shape)
        return activated(outputs, activation_fn, outputs_collections)


def _by_groups(
    x: tf.Tensor, axis: int, groups: int, axes: list[int], epsilon: float, parameters: list[Any]
) -> tf.Tensor:
    """Normalises over `axes` and within each group of the channels, which are along `axis`."""
    dims = dims_of(x)
    if dims[axis] % groups:
        raise ValueError(f"{dims[axis]} channels cannot be split into {groups} groups")
    split = [groups, dims[axis] // groups]
    grouped = tf.reshape(x, [*dims[:axis], *split, *dims[axis + 1 :]])
    mean, variance = moments(grouped, [axis + 1, *(a + (a > axis) for a in axes)], keepdims=True)
    shape = split + [1] * (len(dims) - axis - 1)
    beta, gamma = (None if each is None else tf.reshape(each, shape) for each in parameters)
    return tf.reshape(batch_normalization(grouped, mean, variance, beta, gamma, epsilon), dims)


@add_arg_scope
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> tf.Tensor:
    with tf.variable_scope(scope, "InstanceNorm", [inputs], reuse=reuse):
        x = tf.convert_to_tensor(inputs)
        axis = _channel_axis(x, data_format)
        wanted, shape = {"beta": center, "gamma": scale}, x.shape[axis : axis + 1]
        parameters = _parameters(
            wanted, shape, x.dtype, trainable, variables_collections, param_initializers
        )
        axes = [each for each in range(1, len(x.shape)) if each != axis]
        outputs = _by_groups(x, axis, shape.as_list()[0], axes, epsilon, parameters)
        return activated(outputs, activation_fn, outputs_collections)


@add_arg_scope
def group_norm(
    inputs: Any,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    with tf.variable_scope(scope, "GroupNorm", [inputs], reuse=reuse):
        x = tf.convert_to_tensor(inputs)
        axis, *axes = (range(len(x.shape))[each] for each in (channels_axis, *reduction_axes))
        wanted, shape = {"beta": center, "gamma": scale}, x.shape[axis : axis + 1]
        parameters = _parameters(
            wanted, shape, x.dtype, trainable, variables_collections, param_initializers
        )
        outputs = _by_groups(x, axis, groups, axes, epsilon, parameters)
        return activated(outputs, activation_fn, outputs_collections)
