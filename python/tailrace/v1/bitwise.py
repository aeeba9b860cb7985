"""Operations on the bits of integers."""

from tailrace.v1._core.apply import wrap
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)

bitwise_and = wrap("BitwiseAnd")
bitwise_or = wrap("BitwiseOr")
bitwise_xor = wrap("BitwiseXor")
invert = wrap("Invert")
left_shift = wrap("LeftShift")
right_shift = wrap("RightShift")
