"""Assertions and checks of values."""

from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1._ops import checks as _checks

_OTHERS = "assert_all_finite=verify_tensor_all_finite is_finite is_inf is_nan"
__getattr__ = lazy_attributes(__name__, {"": " ".join([*_checks.__all__, _OTHERS])})
