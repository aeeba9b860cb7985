"""The layers that are the same as those of tf.layers."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__, {"layers": "Dense Flatten"})
