"""Running a cell over sequences: unrolled into the graph, or as a loop."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1 import nest
from tailrace.v1.nn._cell_wrappers import check_cell
from tailrace.v1.nn._cells import batch_shape
from tailrace.v1.nn._windows import dims_of


def _first_state(cell: Any, initial_state: Any, batch_size: Any, dtype: Any) -> Any:
    check_cell(cell)
    if initial_state is not None:
        return initial_state
    if dtype is None:
        raise ValueError("If there is no initial_state, you must give a dtype.")
    return cell.zero_state(batch_size, dtype)


def _lengths(sequence_length: Any) -> tf.Tensor | None:
    if sequence_length is None:
        return None
    lengths = tf.cast(sequence_length, tf.int32)
    if lengths.shape.rank not in (None, 1):
        raise ValueError(f"sequence_length must be a vector, but has the shape {lengths.shape}")
    return lengths


def _unless_over(is_over: tf.Tensor, old: Any, new: Any) -> Any:
    """Keeps the old rows of the examples whose sequences are over. With no `old`, they are zero."""

    def select(before: Any, after: Any) -> Any:
        if isinstance(after, tf.TensorArray) or after.shape.rank == 0:
            return after
        rows = tf.where(is_over, tf.zeros_like(after) if before is None else before, after)
        rows.set_shape(after.shape)
        return rows

    news = nest.flatten(new)
    olds = [None] * len(news) if old is None else nest.flatten(old)
    return nest.pack_sequence_as(new, map(select, olds, news))


def _step(cell: Any, inputs: Any, state: Any, time: Any, lengths: tf.Tensor | None) -> Any:
    output, new_state = cell(inputs, state)
    if lengths is None:
        return output, new_state
    is_over = lengths <= time
    return _unless_over(is_over, None, output), _unless_over(is_over, state, new_state)


def _swap_batch_and_time(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [1, 0, *range(2, len(x.shape))])


def _as_tensors(structure: Any) -> Any:
    return nest.map_structure(
        lambda x: x if isinstance(x, tf.TensorArray) else tf.convert_to_tensor(x), structure
    )


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """Past the end of a sequence, its outputs are zero and its state stays as it was."""
    with tf.variable_scope(scope or "rnn"):
        sequences = nest.flatten(_as_tensors(inputs))
        for each in sequences:
            if each.shape.rank is None or each.shape.rank < 2:
                raise ValueError(f"The inputs need a batch and a time axis, not {each.shape}")
        if not time_major:
            sequences = list(map(_swap_batch_and_time, sequences))
        steps, batch_size = dims_of(sequences[0])[:2]
        state = _as_tensors(_first_state(cell, initial_state, batch_size, dtype))
        lengths = _lengths(sequence_length)
        needed = (
            steps if lengths is None else tf.minimum(steps, tf.maximum(tf.reduce_max(lengths), 1))
        )

        readers = [
            tf.TensorArray(each.dtype.base_dtype, steps, element_shape=each.shape[1:]).unstack(each)
            for each in sequences
        ]
        output_dtype = dtype or nest.flatten(state)[0].dtype
        sizes = nest.flatten(cell.output_size)
        step_shapes: list[tf.TensorShape] = []

        def body(time: Any, writers: Any, state: Any) -> Any:
            current = nest.pack_sequence_as(inputs, [reader.read(time) for reader in readers])
            output, new_state = _step(cell, current, state, time, lengths)
            outputs = nest.flatten(output)
            step_shapes[:] = [each.shape for each in outputs]
            writers = [w.write(time, each) for w, each in zip(writers, outputs, strict=True)]
            return time + 1, writers, nest.pack_sequence_as(state, nest.flatten(new_state))

        writers = [tf.TensorArray(output_dtype, needed) for _ in sizes]
        _, writers, state = tf.while_loop(
            lambda time, *_: time < needed, body, (tf.constant(0, name="time"), writers, state)
        )

        outputs = []
        for writer, step_shape, size in zip(writers, step_shapes, sizes, strict=True):
            stacked = writer.stack()
            stacked.set_shape(tf.TensorShape([None]).concatenate(step_shape))
            if lengths is not None:
                stacked = tf.pad(stacked, [[0, steps - needed]] + [[0, 0]] * len(step_shape))
            dims = [
                None if tf.is_tensor(dim) else dim
                for dim in [steps, *batch_shape(batch_size, size)]
            ]
            stacked.set_shape(dims)
            outputs.append(stacked if time_major else _swap_batch_and_time(stacked))
        return nest.pack_sequence_as(cell.output_size, outputs), state


def _reversed(sequences: Any, lengths: Any, time_axis: int) -> Any:
    if lengths is None:
        return nest.map_structure(lambda x: tf.reverse(x, [time_axis]), sequences)
    return nest.map_structure(
        lambda x: tf.reverse_sequence(x, lengths, time_axis, 1 - time_axis), sequences
    )


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    lengths, time_axis = _lengths(sequence_length), 0 if time_major else 1
    with tf.variable_scope(scope or "bidirectional_rnn"):
        with tf.variable_scope("fw") as own:
            forward, state_fw = dynamic_rnn(
                cell_fw, inputs, lengths, initial_state_fw, dtype, time_major=time_major, scope=own
            )
        with tf.variable_scope("bw") as own:
            inputs = _reversed(inputs, lengths, time_axis)
            backward, state_bw = dynamic_rnn(
                cell_bw, inputs, lengths, initial_state_bw, dtype, time_major=time_major, scope=own
            )
    return (forward, _reversed(backward, lengths, time_axis)), (state_fw, state_bw)


def static_rnn(
    cell: Any,
    inputs: Any,
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """As dynamic_rnn, over a list with the inputs of each step."""
    if not isinstance(inputs, (list, tuple)):
        raise TypeError(f"static_rnn needs a list with the inputs of each step, not {inputs!r}")
    if not inputs:
        raise ValueError("static_rnn needs at least one step")
    with tf.variable_scope(scope or "rnn") as own:
        inputs = _as_tensors(inputs)
        state = _first_state(cell, initial_state, dims_of(nest.flatten(inputs)[0])[0], dtype)
        lengths, outputs = _lengths(sequence_length), []
        for time, current in enumerate(inputs):
            if time > 0:
                own.reuse_variables()
            output, state = _step(cell, current, state, time, lengths)
            outputs.append(output)
        return outputs, state


def _reversed_steps(steps: Any, lengths: Any) -> list[Any]:
    if lengths is None:
        return list(reversed(steps))
    joined = nest.map_structure(lambda *parts: tf.stack(parts), *steps)
    columns = [tf.unstack(each) for each in nest.flatten(_reversed(joined, lengths, 0))]
    return [nest.pack_sequence_as(joined, parts) for parts in zip(*columns, strict=True)]


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    lengths = _lengths(sequence_length)
    with tf.variable_scope(scope or "bidirectional_rnn"):
        with tf.variable_scope("fw") as own:
            forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, lengths, own)
        with tf.variable_scope("bw") as own:
            inputs = _reversed_steps(inputs, lengths)
            backward, state_bw = static_rnn(cell_bw, inputs, initial_state_bw, dtype, lengths, own)
    backward = _reversed_steps(backward, lengths)
    return (
        nest.map_structure(lambda *both: tf.concat(both, -1), forward, backward),
        state_fw,
        state_bw,
    )


def raw_rnn(
    cell: Any,
    loop_fn: Any,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """A loop in which `loop_fn` decides each step's input, what is emitted, and when to stop."""
    check_cell(cell)
    with tf.variable_scope(scope or "rnn"):
        start = tf.constant(0)
        is_over, inputs, state, emitted, carried = loop_fn(start, None, None, None)
        state = _as_tensors(state)
        if emitted is None:
            emitted = cell.output_size
            dtypes = [nest.flatten(state)[0].dtype] * len(nest.flatten(emitted))
        else:
            dtypes = [each.dtype for each in nest.flatten(emitted)]
        writers = [tf.TensorArray(dtype, 0, dynamic_size=True) for dtype in dtypes]

        def body(time: Any, is_over: Any, inputs: Any, writers: Any, state: Any, kept: Any) -> Any:
            output, cell_state = cell(inputs, state)
            ends, inputs, new_state, emit, new_kept = loop_fn(time + 1, output, cell_state, kept)
            emits = nest.flatten(_unless_over(is_over, None, emit))
            writers = [w.write(time, each) for w, each in zip(writers, emits, strict=True)]
            state = _unless_over(is_over, state, new_state)
            return (
                time + 1,
                is_over | ends,
                inputs,
                writers,
                state,
                kept if new_kept is None else new_kept,
            )

        first = start, is_over, inputs, writers, state, 0 if carried is None else carried
        *_, writers, state, kept = tf.while_loop(
            lambda _, is_over, *rest: ~tf.reduce_all(is_over), body, first
        )
        return nest.pack_sequence_as(emitted, writers), state, None if carried is None else kept
