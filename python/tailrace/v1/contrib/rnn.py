"""tf.nn.rnn_cell's cells, a few more, and stacks of bidirectional layers."""

from __future__ import annotations

import math
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.contrib.layers._normalization import layer_norm
from tailrace.v1.nn._cell_wrappers import CellWrapper
from tailrace.v1.nn._cells import GRUCell, LSTMCell, LSTMStateTuple, RNNCell

__getattr__ = lazy_attributes(
    __name__,
    {
        "nn": "static_bidirectional_rnn static_rnn",
        "nn.rnn_cell": (
            "BasicLSTMCell BasicRNNCell DeviceWrapper DropoutWrapper LayerRNNCell MultiRNNCell "
            "ResidualWrapper"
        ),
    },
)


class LSTMBlockCell(LSTMCell):
    _peephole_order = "ifo"

    def __init__(
        self,
        num_units: Any,
        forget_bias: Any = 1.0,
        cell_clip: Any = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: Any = "lstm_cell",
    ) -> None:
        limit = cell_clip if cell_clip is not None and cell_clip > 0 else None
        super().__init__(
            num_units,
            use_peephole,
            limit,
            forget_bias=forget_bias,
            reuse=reuse,
            name=name,
            dtype=dtype,
        )


class GRUBlockCellV2(GRUCell):
    def __init__(self, num_units: Any, reuse: Any = None, name: Any = "gru_cell") -> None:
        super().__init__(num_units, reuse=reuse, name=name)


def _product(inputs: tf.Tensor, size: int) -> tf.Tensor:
    return tf.matmul(inputs, tf.get_variable("kernel", [inputs.shape[1], size], inputs.dtype))


def _linear(inputs: tf.Tensor, size: int) -> tf.Tensor:
    outputs = _product(inputs, size)
    return tf.nn.bias_add(
        outputs, tf.get_variable("bias", [size], inputs.dtype, tf.zeros_initializer)
    )


class LayerNormBasicLSTMCell(RNNCell):
    """Its dropout is of the candidate, so that nothing is lost from the memory."""

    def __init__(
        self,
        num_units: int,
        forget_bias: Any = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units = num_units
        self._forget_bias = forget_bias
        self._activation = activation
        self._layer_norm = layer_norm
        self._first_values = {"gamma": norm_gain, "beta": norm_shift}
        self._keep_prob = dropout_keep_prob
        self._seed = dropout_prob_seed

    @property
    def state_size(self) -> Any:
        return LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _normalized(self, x: tf.Tensor, scope: str) -> tf.Tensor:
        if not self._layer_norm:
            return x
        with tf.variable_scope(scope):
            for name, value in self._first_values.items():
                tf.get_variable(name, x.shape[-1:], x.dtype, tf.constant_initializer(value))
        return layer_norm(x, reuse=True, scope=scope)

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        gates = _product(tf.concat([inputs, h], 1), 4 * self._num_units)
        if not self._layer_norm:
            gates = tf.nn.bias_add(gates, tf.get_variable("bias", gates.shape[1:], gates.dtype))
        names = "input", "transform", "forget", "output"
        i, candidate, f, o = map(self._normalized, tf.split(gates, 4, 1), names)
        candidate = self._activation(candidate)
        if not isinstance(self._keep_prob, float) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, self._keep_prob, seed=self._seed)
        c = c * tf.sigmoid(f + self._forget_bias) + tf.sigmoid(i) * candidate
        c = self._normalized(c, "state")
        h = self._activation(c) * tf.sigmoid(o)
        return h, LSTMStateTuple(c, h)


class OutputProjectionWrapper(CellWrapper):
    def __init__(
        self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, reuse)
        self._output_size = output_size
        self._activation = activation or tf.identity

    @property
    def output_size(self) -> Any:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        return self._activation(_linear(output, self._output_size)), state


class InputProjectionWrapper(CellWrapper):
    def __init__(
        self,
        cell: Any,
        num_proj: int,
        activation: Any = None,
        input_size: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._num_proj = num_proj
        self._activation = activation or tf.identity

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(self._activation(_linear(inputs, self._num_proj)), state)


class EmbeddingWrapper(CellWrapper):
    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._shape = [embedding_classes, embedding_size]
        self._initializer = initializer

    def call(self, inputs: Any, state: Any) -> Any:
        unit_variance = tf.random_uniform_initializer(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or tf.get_variable_scope().initializer or unit_variance
        dtype = tf.nest.flatten(state)[0].dtype
        table = tf.get_variable("embedding", self._shape, dtype, initializer)
        return self._cell(tf.nn.embedding_lookup(table, tf.reshape(inputs, [-1])), state)


def _stacked(run: Any, inputs: Any, scope: Any, cells_fw: Any, cells_bw: Any, *states: Any) -> Any:
    """`run` gives a layer's outputs and two states, from its inputs, two cells and two states."""
    first_states = [each or [None] * len(cells_fw) for each in states]
    if not cells_fw or any(len(each) != len(cells_fw) for each in (cells_bw, *first_states)):
        raise ValueError("Each layer, of at least one, needs a cell and a state for each direction")
    last_states = []
    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        for index, layer in enumerate(zip(cells_fw, cells_bw, *first_states, strict=True)):
            with tf.variable_scope(f"cell_{index}"):
                inputs, *both = run(inputs, *layer)
            last_states.append(both)
    return inputs, *zip(*last_states, strict=True)


def stack_bidirectional_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> Any:
    def run(inputs: Any, fw: Any, bw: Any, *states: Any) -> Any:
        own = tf.get_variable_scope()
        return tf.nn.static_bidirectional_rnn(fw, bw, inputs, *states, dtype, sequence_length, own)

    return _stacked(run, inputs, scope, cells_fw, cells_bw, initial_states_fw, initial_states_bw)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> Any:
    def run(inputs: Any, fw: Any, bw: Any, *states: Any) -> Any:
        outputs, states = tf.nn.bidirectional_dynamic_rnn(
            fw, bw, inputs, sequence_length, *states, dtype, time_major=time_major
        )
        return tf.concat(outputs, 2), *states

    return _stacked(run, inputs, scope, cells_fw, cells_bw, initial_states_fw, initial_states_bw)
