"""TensorBoard's plugins that have files of their own."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)
