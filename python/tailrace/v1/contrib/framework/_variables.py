"""Making, finding and restoring the variables of a model."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.v1.contrib.framework._arg_scope import add_arg_scope

_GLOBAL = tf.GraphKeys.GLOBAL_VARIABLES
_MODEL = tf.GraphKeys.MODEL_VARIABLES


@add_arg_scope
def variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: Any = None,
    **options: Any,
) -> Any:
    keys = list(dict.fromkeys([_GLOBAL] if collections is None else collections))
    with tf.device(device) if device else nullcontext():
        return tf.get_variable(
            name, shape, dtype, initializer, regularizer, trainable, keys, **options
        )


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    **options: Any,
) -> Any:
    keys = [*(collections or ()), _GLOBAL, _MODEL]
    return variable(
        name, shape, dtype, initializer, regularizer, trainable, collections=keys, **options
    )


def local_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None
) -> tf.Variable:
    return tf.Variable(
        initial_value, False, [tf.GraphKeys.LOCAL_VARIABLES], validate_shape, name=name
    )


def add_model_variable(var: tf.Variable) -> None:
    if all(var is not each for each in tf.get_collection(_MODEL)):
        tf.add_to_collection(_MODEL, var)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: str = _GLOBAL
) -> list[tf.Variable]:
    pattern = scope.name if isinstance(scope, tf.VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return tf.get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[tf.Variable]:
    return get_variables(scope, suffix, _MODEL)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[tf.Variable]:
    return get_variables(scope, suffix, tf.GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[tf.Variable]:
    return get_variables(scope, suffix, tf.GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[tf.Variable]:
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[tf.Variable]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_unique_variable(var_op_name: str) -> tf.Variable:
    for each in tf.global_variables():
        if each.op.name == var_op_name:
            return each
    raise ValueError(f"There is no variable named '{var_op_name}'")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[tf.Variable]:
    if isinstance(include, str) or isinstance(exclude, str):
        raise TypeError("`include` and `exclude` must be lists of scopes")
    excluded = {each.name for scope in exclude or () for each in get_variables(scope)}
    found = [
        each for scope in ([None] if include is None else include) for each in get_variables(scope)
    ]
    return [each for each in found if each.name not in excluded]


def filter_variables(
    var_list: Any,
    include_patterns: Any = None,
    exclude_patterns: Any = None,
    reg_search: bool = True,
) -> list[tf.Variable]:
    match = re.search if reg_search else re.match
    return [
        each
        for each in var_list
        if (include_patterns is None or any(match(p, each.name) for p in include_patterns))
        and not any(match(p, each.name) for p in exclude_patterns or ())
    ]


def _assignment(values: list[tuple[tf.Variable, Any]]) -> tuple[tf.Operation, dict[Any, Any]]:
    feeds = {
        tf.placeholder(each.dtype.base_dtype, each.shape): np.reshape(value, each.shape.as_list())
        for each, value in values
    }
    return tf.group([each.assign(fed) for (each, _), fed in zip(values, feeds, strict=True)]), feeds


def assign_from_values(var_names_to_values: dict[str, Any]) -> tuple[tf.Operation, dict[Any, Any]]:
    named = var_names_to_values.items()
    return _assignment(
        [(get_unique_variable(name.partition(":")[0]), value) for name, value in named]
    )


def assign_from_values_fn(var_names_to_values: dict[str, Any]) -> Callable[[tf.Session], Any]:
    assign, feeds = assign_from_values(var_names_to_values)
    return lambda session: session.run(assign, feeds)


def _by_key(model_path: str, var_list: Any, ignore_missing_vars: bool) -> dict[str, tf.Variable]:
    named = var_list if isinstance(var_list, dict) else {each.op.name: each for each in var_list}
    if not ignore_missing_vars:
        return named
    reader = tf.train.load_checkpoint(model_path)
    return {key: each for key, each in named.items() if reader.has_tensor(key)}


def assign_from_checkpoint(
    model_path: str, var_list: Any, ignore_missing_vars: bool = False
) -> tuple[tf.Operation, dict[Any, Any]]:
    named, reader = (
        _by_key(model_path, var_list, ignore_missing_vars),
        tf.train.load_checkpoint(model_path),
    )
    return _assignment([(each, reader.get_tensor(key)) for key, each in named.items()])


def assign_from_checkpoint_fn(
    model_path: str,
    var_list: Any,
    ignore_missing_vars: bool = False,
    reshape_variables: bool = False,
) -> Callable[[tf.Session], Any] | None:
    """A function that restores the variables in a session, or None if the checkpoint has none."""
    if not var_list:
        raise ValueError("var_list cannot be empty")
    if not (named := _by_key(model_path, var_list, ignore_missing_vars)):
        return None
    saver = tf.train.Saver(named, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)
