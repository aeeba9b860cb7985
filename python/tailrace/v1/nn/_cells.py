"""Recurrent cells, whose variables have TensorFlow's names and layouts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import tailrace.v1 as tf
from tailrace.v1.layers._base import Layer, activation_of, known_size
from tailrace.v1.nn._activations import bias_add
from tailrace.v1.nn._windows import dims_of


class LSTMStateTuple(NamedTuple):
    c: Any
    h: Any

    @property
    def dtype(self) -> Any:
        return self.c.dtype


def batch_shape(batch_size: Any, size: Any) -> list[Any]:
    """The dimensions of a batch of states or outputs of a size such as `state_size` lists."""
    batch = batch_size if tf.is_tensor(batch_size) else int(batch_size)
    if tf.is_tensor(size):
        return [batch, *tf.unstack(tf.reshape(size, [-1]))]
    return [batch, *(size.as_list() if isinstance(size, tf.TensorShape) else [int(size)])]


def batch_of_zeros(sizes: Any, batch_size: Any, dtype: Any) -> Any:
    return tf.nest.map_structure(lambda size: tf.zeros(batch_shape(batch_size, size), dtype), sizes)


class RNNCell(Layer):
    """One step of a recurrence: `output, state = cell(inputs, state)`.

    A subclass has `state_size` and `output_size`, and overrides either `call` or `__call__`. It
    may use tf.get_variable in both.
    """

    _outer_scope: tf.variable_scope | None = None

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with tf.name_scope(f"{type(self).__name__}ZeroState"):
            return batch_of_zeros(self.state_size, batch_size, dtype)

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        if inputs is not None:
            batch_size, dtype = dims_of(inputs)[0], inputs.dtype
        return self.zero_state(batch_size, dtype)

    def _tracking_getter(self, getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._track(variable := getter(*args, **kwargs))
        return variable

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        if scope is not None:
            with tf.variable_scope(scope, custom_getter=self._tracking_getter) as own:
                return super().__call__(inputs, state, scope=own)
        if self._outer_scope is None:
            current = tf.get_variable_scope()
            self._outer_scope = tf.variable_scope(current, custom_getter=self._tracking_getter)
        with self._outer_scope:
            return super().__call__(inputs, state)


class LayerRNNCell(RNNCell):
    """A cell that makes all of its variables in `build`."""

    def __call__(
        self, inputs: Any, state: Any, scope: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        return Layer.__call__(self, inputs, state, *args, scope=scope, **kwargs)


class _UnitsCell(LayerRNNCell):
    def __init__(
        self, num_units: Any, activation: Any, reuse: Any, name: Any, dtype: Any, **options: Any
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **options)
        self._num_units = int(num_units)
        self._activation = activation_of(activation) or tf.tanh

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _add_gates(
        self, prefix: str, input_shape: Any, count: int, kernel: Any = None, bias: Any = None
    ) -> tuple[Any, Any]:
        rows = known_size(tf.TensorShape(input_shape).with_rank(2), 1, self) + self.output_size
        columns = count * self._num_units
        return (
            self.add_weight(f"{prefix}kernel", [rows, columns], initializer=kernel),
            self.add_weight(f"{prefix}bias", [columns], initializer=bias or tf.zeros_initializer),
        )


def _affine(inputs: Any, state: Any, kernel: Any, bias: Any) -> tf.Tensor:
    return bias_add(tf.matmul(tf.concat([inputs, state], 1), kernel), bias)


class BasicRNNCell(_UnitsCell):
    def __init__(
        self,
        num_units: Any,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **options)

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._add_gates("", input_shape, 1)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(_affine(inputs, state, self._kernel, self._bias))
        return output, output


class GRUCell(_UnitsCell):
    def __init__(
        self,
        num_units: Any,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **options)
        self._kernel_initializer = kernel_initializer
        self._bias_initializer = bias_initializer

    def build(self, input_shape: Any) -> None:
        kernel, bias = self._kernel_initializer, self._bias_initializer
        self._gates = self._add_gates("gates/", input_shape, 2, kernel, bias or tf.ones_initializer)
        self._candidate = self._add_gates("candidate/", input_shape, 1, kernel, bias)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        reset, update = tf.split(tf.sigmoid(_affine(inputs, state, *self._gates)), 2, 1)
        candidate = self._activation(_affine(inputs, reset * state, *self._candidate))
        output = update * state + (1 - update) * candidate
        return output, output


def _clipped(x: tf.Tensor, limit: Any) -> tf.Tensor:
    return x if limit is None else tf.clip_by_value(x, -limit, limit)


class LSTMCell(_UnitsCell):
    """Its kernel's columns are for the input gate, the candidate, the forget and output gates."""

    _peephole_order = "fio"

    def __init__(
        self,
        num_units: Any,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: Any = None,
        num_proj_shards: Any = None,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **options)
        self._use_peepholes = use_peepholes
        self._cell_clip = cell_clip
        self._initializer = initializer
        self._num_proj = num_proj
        self._proj_clip = proj_clip
        self._forget_bias = forget_bias
        self._state_is_tuple = state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        units, initializer = self._num_units, self._initializer
        self._kernel, self._bias = self._add_gates("", input_shape, 4, initializer)
        self._peepholes = {
            gate: self.add_weight(f"w_{gate}_diag", [units], initializer=initializer)
            for gate in (self._peephole_order if self._use_peepholes else "")
        }
        if self._num_proj:
            shape = [units, self._num_proj]
            self._proj_kernel = self.add_weight("projection/kernel", shape, initializer=initializer)
        self.built = True

    def _gate(self, gate: str, logits: tf.Tensor, memory: Any) -> tf.Tensor:
        return tf.sigmoid(logits + self._peepholes[gate] * memory if self._peepholes else logits)

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state if self._state_is_tuple else tf.split(state, [self._num_units, -1], 1)
        i, candidate, f, o = tf.split(_affine(inputs, h, self._kernel, self._bias), 4, 1)
        kept = c * self._gate("f", f + self._forget_bias, c)
        c = _clipped(kept + self._gate("i", i, c) * self._activation(candidate), self._cell_clip)
        h = self._activation(c) * self._gate("o", o, c)
        if self._num_proj:
            h = _clipped(tf.matmul(h, self._proj_kernel), self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else tf.concat([c, h], 1)


class BasicLSTMCell(LSTMCell):
    def __init__(
        self,
        num_units: Any,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        options.update(activation=activation, reuse=reuse, name=name, dtype=dtype)
        super().__init__(
            num_units, forget_bias=forget_bias, state_is_tuple=state_is_tuple, **options
        )


class MultiRNNCell(RNNCell):
    """A stack of cells, each of which takes the output of the one before."""

    def __init__(self, cells: Any, state_is_tuple: bool = True) -> None:
        super().__init__()
        if not isinstance(cells, (list, tuple)):
            raise TypeError(f"MultiRNNCell needs a list of cells, not {cells!r}")
        if not cells:
            raise ValueError("MultiRNNCell needs at least one cell")
        if not state_is_tuple and any(tf.nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("Some cells have tuples as states, so state_is_tuple must be True")
        self._cells = cells
        self._state_is_tuple = state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        if not self._state_is_tuple:
            return super().zero_state(batch_size, dtype)
        with tf.name_scope(f"{type(self).__name__}ZeroState"):
            return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = tf.split(state, [cell.state_size for cell in self._cells], 1)
        elif not tf.nest.is_nested(state):
            raise ValueError(f"Expected a tuple of {len(self._cells)} states, not {state!r}")
        states = []
        for index, cell in enumerate(self._cells):
            with tf.variable_scope(f"cell_{index}"):
                inputs, new_state = cell(inputs, state[index])
            states.append(new_state)
        return inputs, tuple(states) if self._state_is_tuple else tf.concat(states, 1)
