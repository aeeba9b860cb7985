"""The cells that tf.nn.dynamic_rnn and its kin run."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "nn._cell_wrappers": "DeviceWrapper DropoutWrapper ResidualWrapper",
        "nn._cells": (
            "BasicLSTMCell BasicRNNCell GRUCell LSTMCell LSTMStateTuple LayerRNNCell MultiRNNCell "
            "RNNCell"
        ),
    },
)
