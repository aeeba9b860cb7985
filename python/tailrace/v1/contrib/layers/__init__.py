"""Layers as functions that take their defaults from arg_scope."""

from tailrace.v1._core.namespace import lazy_attributes

HOMES = {
    "contrib.layers._basic": (
        "bias_add dropout embed_sequence flatten fully_connected linear maxout one_hot_encoding "
        "relu relu6 repeat softmax stack unit_norm"
    ),
    "contrib.layers._normalization": "batch_norm group_norm instance_norm layer_norm",
    "contrib.layers._training": "OPTIMIZER_CLS_NAMES OPTIMIZER_SUMMARIES optimize_loss",
    "contrib.layers._weights": (
        "apply_regularization l1_l2_regularizer l1_regularizer l2_regularizer sum_regularizer "
        "variance_scaling_initializer xavier_initializer "
        "xavier_initializer_conv2d=xavier_initializer"
    ),
    "contrib.layers._windowed": (
        "avg_pool2d avg_pool3d conv1d conv2d conv2d_transpose conv3d conv3d_transpose convolution "
        "convolution1d=conv1d convolution2d=conv2d convolution2d_transpose=conv2d_transpose "
        "convolution3d=conv3d convolution3d_transpose=conv3d_transpose max_pool2d max_pool3d "
        "separable_conv2d separable_convolution2d=separable_conv2d"
    ),
}
__getattr__ = lazy_attributes(__name__, HOMES)
