"""Finding checkpoints and reading them, with no session."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core.apply import op

Path = str | os.PathLike[str]


@dataclass
class CheckpointState:
    """What a folder's `checkpoint` file says."""

    model_checkpoint_path: str
    all_model_checkpoint_paths: list[str]


def _list_file(folder: Path, latest_filename: str | None) -> str:
    return os.path.join(folder, latest_filename or "checkpoint")


def get_checkpoint_state(
    checkpoint_dir: Path, latest_filename: str | None = None
) -> CheckpointState | None:
    latest, every = _native.read_checkpoint_list(_list_file(checkpoint_dir, latest_filename))
    if not latest:
        return None
    latest, *every = (os.path.join(checkpoint_dir, each) for each in [latest, *every])
    return CheckpointState(latest, every)


def update_checkpoint_state(
    save_dir: Path,
    model_checkpoint_path: str,
    all_model_checkpoint_paths: Sequence[str] | None = None,
    latest_filename: str | None = None,
) -> None:
    """The paths are written from the folder, so that it can be moved."""
    earlier = [each for each in all_model_checkpoint_paths or () if each != model_checkpoint_path]
    paths = [os.path.relpath(each, save_dir or ".") for each in [*earlier, model_checkpoint_path]]
    _native.write_checkpoint_list(_list_file(save_dir, latest_filename), paths[-1], paths)


def latest_checkpoint(checkpoint_dir: Path, latest_filename: str | None = None) -> str | None:
    return _native.latest_checkpoint_in(_list_file(checkpoint_dir, latest_filename))


def checkpoint_exists(checkpoint_prefix: Path) -> bool:
    return _native.checkpoint_exists(os.fspath(checkpoint_prefix))


def remove_checkpoint(checkpoint_prefix: Path) -> None:
    _native.delete_checkpoint(checkpoint_prefix)


class NewCheckpointReader:
    """Reads V1 or V2."""

    def __init__(self, filepattern: Path) -> None:
        self._native = _native.Checkpoint(os.fsdecode(filepattern))
        self._entries: dict[str, tuple[int, tuple[int, ...]]] = self._native.entries()

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(shape) for name, (_, shape) in self._entries.items()}

    def get_variable_to_dtype_map(self) -> dict[str, tf.DType]:
        return {name: tf.as_dtype(dtype) for name, (dtype, _) in self._entries.items()}

    def has_tensor(self, tensor_str: str) -> bool:
        return tensor_str in self._entries

    def get_tensor(self, tensor_str: str) -> Any:
        return self._native.read(tensor_str)

    def debug_string(self) -> bytes:
        listed = (
            (name, tf.as_dtype(dtype).name, list(shape))
            for name, (dtype, shape) in self._entries.items()
        )
        return "".join(f"{name} ({dtype}) {shape}\n" for name, dtype, shape in listed).encode()


def _prefix_in(ckpt_dir_or_file: Path) -> str:
    if not os.path.isdir(ckpt_dir_or_file):
        return os.fspath(ckpt_dir_or_file)
    if (latest := latest_checkpoint(ckpt_dir_or_file)) is None:
        raise ValueError(f"There is no checkpoint in the folder {ckpt_dir_or_file}")
    return latest


def load_checkpoint(ckpt_dir_or_file: Path) -> NewCheckpointReader:
    return NewCheckpointReader(_prefix_in(ckpt_dir_or_file))


def load_variable(ckpt_dir_or_file: Path, name: str) -> Any:
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def list_variables(ckpt_dir_or_file: Path) -> list[tuple[str, list[int]]]:
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def _expanded(assignment_map: Mapping[str, Any]) -> list[tuple[str, tf.Variable]]:
    pairs = []
    for saved, target in assignment_map.items():
        variable = (
            tf.get_default_graph().find_variable(target) if isinstance(target, str) else target
        )
        if variable is not None:
            pairs.append((saved, variable))
        elif not saved.endswith("/"):
            raise ValueError(
                f"There is no variable '{target}'; to map a scope, end both names with '/'"
            )
        else:
            scope, saved_scope = (
                each.strip("/") and each.strip("/") + "/" for each in (target, saved)
            )
            inside = [each for each in tf.global_variables() if each.op.name.startswith(scope)]
            pairs += [(saved_scope + each.op.name.removeprefix(scope), each) for each in inside]
    return pairs


def init_from_checkpoint(ckpt_dir_or_file: Path, assignment_map: Mapping[str, Any]) -> None:
    """Has variables' initializers read a checkpoint.

    The map goes from names or scopes in the checkpoint to variables, their names, or scopes.
    """
    prefix = _prefix_in(ckpt_dir_or_file)
    shapes = NewCheckpointReader(prefix).get_variable_to_shape_map()
    for saved, variable in _expanded(assignment_map):
        if saved not in shapes:
            raise ValueError(f"Tensor {saved} is not found in the checkpoint {prefix}")
        if not variable.shape.is_compatible_with(shapes[saved]):
            raise ValueError(
                f"{variable!r} does not match {saved} in the checkpoint, of shape {shapes[saved]}"
            )
        with tf.init_scope(), tf.name_scope("checkpoint_initializer"):
            (value,) = op("RestoreV2", prefix, [saved], [""], dtypes=[variable.dtype])
            value.set_shape(variable.shape)
            if variable._is_eager:
                variable.assign(value)
            else:
                assignment = op(
                    "AssignVariableOp" if variable._is_resource else "Assign", variable, value
                )
                variable._native.set_initializer(getattr(assignment, "op", assignment)._native)
