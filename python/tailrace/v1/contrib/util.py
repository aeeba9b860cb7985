"""The older home of the conversions between tensors, messages and arrays."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__, {"": "constant_value=get_static_value make_ndarray make_tensor_proto"}
)
