"""Layers that make their own variables, as classes and as functions."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "layers._base": "InputSpec Layer",
        "layers._basic": "Dense Dropout Flatten dense dropout flatten",
        "layers._normalization": "BatchNormalization batch_normalization",
        "layers._windowed": (
            "AveragePooling1D AveragePooling2D AveragePooling3D Conv1D Conv2D Conv2DTranspose "
            "Conv3D Conv3DTranspose MaxPooling1D MaxPooling2D MaxPooling3D SeparableConv1D "
            "SeparableConv2D average_pooling1d average_pooling2d average_pooling3d conv1d conv2d "
            "conv2d_transpose conv3d conv3d_transpose max_pooling1d max_pooling2d max_pooling3d "
            "separable_conv1d separable_conv2d"
        ),
    },
)
