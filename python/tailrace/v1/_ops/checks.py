"""Assertions and printing, done when the graph runs."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.conversion import convert_to_tensor
from tailrace.v1._core.scopes import name_scope
from tailrace.v1._core.tensor import Operation, Tensor

__all__ = [
    "Assert", "Print", "add_check_numerics_ops", "assert_equal", "assert_greater",
    "assert_greater_equal", "assert_integer", "assert_less", "assert_less_equal", "assert_near",
    "assert_negative", "assert_non_negative", "assert_non_positive", "assert_none_equal",
    "assert_positive", "assert_rank", "assert_rank_at_least", "assert_rank_in", "assert_type",
    "check_numerics", "print", "timestamp", "verify_tensor_all_finite",
]  # fmt: skip


def Assert(
    condition: Any, data: Any, summarize: int | None = None, name: str | None = None
) -> Operation:
    """Fails with InvalidArgumentError, which shows `data`, unless the condition holds."""
    with name_scope(name, "Assert", [condition, data]):
        return op("Assert", tf.reshape(condition, []), list(data), summarize=summarize)


def _holds(
    test: Tensor, claim: str, values: list[Any], data: Any, summarize: Any, message: Any
) -> Operation:
    shown = [message or "", f"Condition {claim} did not hold element-wise:", *values]
    return Assert(tf.reduce_all(test), shown if data is None else data, summarize)


def _comparison(function: str, sign: str) -> Callable[..., Operation]:
    def check(
        x: Any,
        y: Any,
        data: Any = None,
        summarize: Any = None,
        message: Any = None,
        name: Any = None,
    ) -> Operation:
        with name_scope(name, f"assert_{function}", [x, y]):
            return _holds(
                getattr(tf, function)(x, y), f"x {sign} y", [x, y], data, summarize, message
            )

    return check


def _against_zero(check: Callable[..., Operation]) -> Callable[..., Operation]:
    return lambda x, *args, **kwargs: check(x, 0, *args, **kwargs)


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    data: Any = None,
    summarize: Any = None,
    message: Any = None,
    name: Any = None,
) -> Operation:
    with name_scope(name, "assert_near", [x, y]):
        distance = tf.abs(tf.subtract(x, y))
        usual = 10 * np.finfo(distance.dtype.as_numpy_dtype).eps
        size = tf.cast(tf.abs(y), distance.dtype)
        limit = size * (usual if rtol is None else rtol) + (usual if atol is None else atol)
        return _holds(distance < limit, "x near y", [x, y], data, summarize, message)


def _rank_check(test: Callable[[Any, Any], Any], claim: str) -> Callable[..., Operation]:
    def check(
        x: Any,
        rank: Any,
        data: Any = None,
        summarize: Any = None,
        message: Any = None,
        name: Any = None,
    ) -> Operation:
        with name_scope(name, "assert_rank", [x]):
            x = convert_to_tensor(x)
            holds = tf.reduce_any(test(tf.rank(x), rank))
            if (known := tf.get_static_value(holds)) is not None and not known:
                raise ValueError(f"{message or ''} {x!r} must have rank {claim}{rank}".strip())
            return _holds(holds, f"rank {claim}", [rank, tf.shape(x)], data, summarize, message)

    return check


def assert_type(
    tensor: Any, tf_type: Any, message: str | None = None, name: str | None = None
) -> Operation:
    if convert_to_tensor(tensor).dtype.base_dtype != tf_type:
        raise TypeError(f"{message or ''} {tensor!r} must be of type {tf_type!r}".strip())
    return tf.no_op(name)


def assert_integer(x: Any, message: str | None = None, name: str | None = None) -> Operation:
    if not convert_to_tensor(x).dtype.is_integer:
        raise TypeError(f"{message or ''} {x!r} must be of an integer type".strip())
    return tf.no_op(name)


def verify_tensor_all_finite(t: Any, msg: str, name: str | None = None) -> Tensor:
    return check_numerics(t, msg, name)


def add_check_numerics_ops() -> Operation:
    """Checks every floating-point tensor of the default graph that is outside conds and loops."""
    operations = [each for each in tf.get_default_graph().get_operations() if each._is_fetchable]
    tensors = [t for each in operations for t in each.outputs if t.dtype.is_floating]
    return tf.group([check_numerics(t, t.name) for t in tensors])


def Print(
    input_: Any,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Gives `input_`, and on the way writes `data` to standard error."""
    return op(
        "Print",
        input_,
        list(data),
        message=message,
        first_n=first_n,
        summarize=summarize,
        name=name,
    )


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation:
    """An operation that writes its inputs, by default to standard error."""

    class Gap:
        def __repr__(self) -> str:
            return "\0"

    tensors = [each for each in tf.nest.flatten(inputs) if tf.is_tensor(each)]
    outlines = tf.nest.map_structure(lambda each: Gap() if tf.is_tensor(each) else each, inputs)
    stream = (
        output_stream
        if isinstance(output_stream, str)
        else "stdout"
        if output_stream is sys.stdout
        else "stderr"
    )
    with name_scope(name, "PrintV2", tensors) as scope:
        template = sep.join(map(str, outlines))
        text = op("StringFormat", tensors, template=template, placeholder="\0", summarize=summarize)
        return op("PrintV2", text, output_stream=stream, end=end, name=scope)


check_numerics = wrap("CheckNumerics")
timestamp = wrap("Timestamp")
assert_equal = _comparison("equal", "==")
assert_none_equal = _comparison("not_equal", "!=")
assert_less = _comparison("less", "<")
assert_less_equal = _comparison("less_equal", "<=")
assert_greater = _comparison("greater", ">")
assert_greater_equal = _comparison("greater_equal", ">=")
assert_positive = _against_zero(assert_greater)
assert_negative = _against_zero(assert_less)
assert_non_positive = _against_zero(assert_less_equal)
assert_non_negative = _against_zero(assert_greater_equal)
assert_rank = assert_rank_in = _rank_check(lambda found, wanted: tf.equal(found, wanted), "")
assert_rank_at_least = _rank_check(lambda found, wanted: found >= wanted, "at least ")
