"""What the files in families/ are written with."""

import importlib
import math
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tools.oracle import dtypes, families
from tools.oracle.case import Case, Operand, Ref, Statement
from tools.oracle.dtypes import Array
from tools.oracle.signature import Arg, AttrSpec, AttrValue, Signature
from tools.oracle.values import Dims, Rank, Values


class Gen(Values):
    """Makes one case for the op called `name`."""

    def __init__(
        self,
        name: str,
        signatures: Callable[[str], Signature],
        rng: np.random.Generator,
        *,
        small: bool = False,
    ) -> None:
        super().__init__(rng, small=small)
        self.name = name
        self.signature = signatures(name)
        self.case = Case()
        self._signatures = signatures
        self._drawn: dict[str, AttrValue] = {}
        self._allows_special = self.chance(0.15)

    def dtype(self, attr: str | None = None, among: Sequence[str] = ()) -> str:
        """The value of a type attr, by default the main one, drawn on first use.

        For a list(type) attr each call draws anew. A dtype's name stands for itself.
        """
        attr = attr or self._main_type()
        if attr not in self.signature.attrs:
            return attr
        if attr in self._drawn:
            return str(self._drawn[attr])
        options = self.signature.runnable_dtypes(attr, self._drawn)
        options = [option for option in options if option in among or not among] or list(among)
        dtype = "float32" if "float32" in options and self.chance(0.3) else self.choice(options)
        if not self.signature.attrs[attr].is_list:
            self._drawn[attr] = dtype
        return dtype

    def attr(self, name: str) -> Any:
        """The value of a bool or enum attr, drawn on first use."""
        if name not in self._drawn:
            allowed = self.signature.attrs[name].allowed
            self._drawn[name] = self.choice(allowed).decode() if allowed else self.chance()
        return self._drawn[name]

    def tensor(
        self,
        shape: Dims | None = None,
        low: float | None = None,
        high: float | None = None,
        *,
        rank: Rank = (0, 4),
        dtype: str | None = None,
        special: bool | None = None,
    ) -> Array:
        """Random values of `self.dtype(dtype)`.

        If `special`, which is the default where no bound is given, some cases get NaN, infinities
        or an integer type's extremes.
        """
        shape = self.shape(rank) if shape is None else shape
        dtype = self.dtype(dtype)
        if dtype == "string":
            return self.strings(shape)
        if dtype == "bool":
            return self.bools(shape)
        array = self._numbers(shape, dtype, low, high)
        if self._allows_special and (low is None and high is None if special is None else special):
            self._add_special_values(array, dtype)
            self.case.has_special_values = True
        return array

    def sparse(
        self, shape: Dims | None = None, *, dtype: str | None = None, ordered: bool = True
    ) -> tuple[Array, Array, Array]:
        """The indices, values and dense shape of a sparse tensor without repeated indices."""
        shape = self.shape((1, 3)) if shape is None else shape
        indices = np.argwhere(self.bools(shape, min(0.5, 6 / max(1, math.prod(shape)))))
        if not ordered:
            self.rng.shuffle(indices)
        return indices, self.tensor([len(indices)], dtype=dtype), np.array(shape, np.int64)

    def op(self, *inputs: object, **attrs: AttrValue) -> Ref:
        """Adds the op under test, with each input cast to the dtype that the signature asks for.

        An input is an array, a Python value or a Ref, or for a list input a list of those. Type,
        bool and enum attrs that are not given are drawn.
        """
        return self._add(self.signature, inputs, attrs, draws=True)

    def call(self, op: str, /, *inputs: object, **attrs: AttrValue) -> Ref:
        """Adds any op. Nothing is drawn: attrs follow from the inputs or take their defaults."""
        return self._add(self._signatures(op), inputs, attrs, draws=False)

    def variable(self, value: Array) -> Ref:
        """The handle of a new resource variable that holds `value`."""
        name = f"v{len(self.case.statements)}"
        handle = self.call("VarHandleOp", dtype=value.dtype, shape=value.shape, shared_name=name)
        self.call("AssignVariableOp", handle, value)
        return handle

    def ref_variable(self, value: Array) -> Ref:
        """A new reference variable that holds `value`."""
        variable = self.call("VariableV2", dtype=value.dtype, shape=value.shape)
        self.call("Assign", variable, value)
        self.ignore(0)
        return variable

    def read(self, variable: Ref) -> Ref:
        """Compares the present value of a variable of either kind."""
        if variable.dtype != "resource":
            return self.call("Identity", variable)
        return self.call("ReadVariableOp", variable, dtype=variable.statement.attrs["dtype"])

    def ignore(self, *outputs: int) -> None:
        """Leaves these outputs of the latest statement unfetched."""
        self.case.statements[-1].ignored.update(outputs)

    def shape_only(self, *outputs: int) -> None:
        """Compares only the dtypes and shapes of these outputs of the latest statement."""
        self.case.statements[-1].shape_only.update(outputs)

    def tolerate(self, tolerance: float) -> None:
        """As the `tolerance` of `generates`, for this case alone."""
        self.case.tolerance = tolerance

    def known(self, reason: str) -> None:
        """Declares that Tailrace deliberately differs on this case. Only a crash then counts."""
        self.case.known = reason

    def known_gradient(self, reason: str) -> None:
        """As `known`, but for the gradient alone."""
        self.case.known_gradient = reason

    def _main_type(self) -> str:
        types = [name for name, attr in self.signature.attrs.items() if attr.kind == "type"]
        candidates = [name for name in ("T", "dtype") if name in types]
        candidates += [a.type_attr or a.type_list_attr or a.dtype for a in self.signature.inputs]
        return next(c for c in [*candidates, *types, "float32"] if c not in dtypes.HANDLES)

    def _add(
        self, signature: Signature, inputs: Sequence[Any], given: dict[str, Any], *, draws: bool
    ) -> Ref:
        attrs = {name: _normalised(signature.attrs[name], value) for name, value in given.items()}
        lists = [
            (arg, list(value) if arg.is_list else [value])
            for arg, value in zip(signature.inputs, inputs, strict=True)
        ]
        for arg, values in lists:
            _infer_attrs(arg, values, attrs)
        for name, attr in signature.attrs.items():
            if name in attrs:
                continue
            typed = [value for arg, values in lists if arg.type_attr == name for value in values]
            if draws and not attr.is_list and (attr.kind in ("type", "bool") or attr.allowed):
                drawn = self.dtype(name) if attr.kind == "type" else self.attr(name)
                attrs[name] = _normalised(attr, drawn)
            elif typed:
                attrs[name] = _dtype_of(typed[0])
            elif attr.has_default:
                attrs[name] = attr.default
            else:
                raise TypeError(f"{signature.name} needs the attr {name}")
        operands = [list(map(_operand, values, arg.dtypes(attrs))) for arg, values in lists]
        self.case.statements.append(Statement(signature, operands, attrs))
        return Ref(self.case.statements[-1])


def _operand(value: object, dtype: str) -> Operand:
    return value if isinstance(value, Ref) else dtypes.cast(value, dtype)


def _dtype_of(value: Any) -> str:
    if isinstance(value, Ref):
        return value.dtype
    name = dtypes.name_of(np.asarray(value).dtype)
    if isinstance(value, np.ndarray | np.generic):
        return name
    return {"int64": "int32", "float64": "float32"}.get(name, name)


def _infer_attrs(arg: Arg, values: list[Any], attrs: dict[str, AttrValue]) -> None:
    if arg.number_attr:
        attrs.setdefault(arg.number_attr, len(values))
    if arg.type_list_attr:
        attrs.setdefault(arg.type_list_attr, [_dtype_of(value) for value in values])
    for value in values:
        if arg.type_attr and isinstance(value, Ref):
            attrs.setdefault(arg.type_attr, value.dtype)


_NORMALISERS: dict[str, Callable[[Any], AttrValue]] = {
    "int": int,
    "float": lambda x: float(np.float32(x)),
    "bool": bool,
    "string": dtypes.to_bytes,
    "type": lambda x: x if isinstance(x, str) else dtypes.name_of(np.dtype(x)),
    "shape": lambda x: None if x is None else tuple(-1 if d is None else int(d) for d in x),
    "tensor": lambda x: dtypes.cast(x, _dtype_of(x)),
}


def _normalised(attr: AttrSpec, value: Any) -> AttrValue:
    normalise = _NORMALISERS[attr.kind]
    return [normalise(item) for item in value] if attr.is_list else normalise(value)


@dataclass(frozen=True)
class Recipe:
    function: Callable[[Gen], object]
    tolerance: float
    corrupt: bool

    @property
    def family(self) -> str:
        return self.function.__module__.rpartition(".")[2]


_RECIPES: dict[str, Recipe] = {}
F = TypeVar("F", bound=Callable[[Gen], object])


def generates(*ops: str, tolerance: float = 0, corrupt: bool = True) -> Callable[[F], F]:
    """Registers a function that makes one case for any of `ops`; one string may name several.

    With a `tolerance`, a float32 result may be off by that times (1 + its size). Without `corrupt`
    no case is damaged on purpose.
    """

    def register(function: F) -> F:
        for op in " ".join(ops).split():
            if op in _RECIPES:
                raise ValueError(f"{op} already has a generator in {_RECIPES[op].family}.py")
            _RECIPES[op] = Recipe(function, tolerance, corrupt)
        return function

    return register


def recipes() -> dict[str, Recipe]:
    for module in pkgutil.iter_modules(families.__path__):
        importlib.import_module(f"{families.__name__}.{module.name}")
    return _RECIPES
