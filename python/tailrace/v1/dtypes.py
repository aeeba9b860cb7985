"""The types of a tensor's elements, and casts between them."""

from tailrace.v1._core import dtypes as _dtypes
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__, {"": " ".join([*_dtypes.__all__, "as_string cast complex saturate_cast"])}
)
