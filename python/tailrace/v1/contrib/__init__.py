"""The much-used parts of TensorFlow 1's contrib."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)
