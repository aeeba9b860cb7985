"""The few things that scripts without Keras models borrow from it. Keras itself is absent."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)
