"""A generated case: statements that run once each, in order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tools.oracle import dtypes
from tools.oracle.dtypes import Array
from tools.oracle.signature import AttrValue, Signature


@dataclass(frozen=True)
class Ref:
    """An output of an earlier statement. `ref[i]` is that statement's output number i."""

    statement: Statement
    index: int = 0

    def __getitem__(self, index: int) -> Ref:
        if not 0 <= index < len(self.statement.output_dtypes):
            raise IndexError(f"{self.statement.signature.name} has no output {index}")
        return Ref(self.statement, index)

    @property
    def dtype(self) -> str:
        return self.statement.output_dtypes[self.index]


Operand = Array | Ref


@dataclass(eq=False)
class Statement:
    signature: Signature
    # For each input of the signature, the tensors that stand for it.
    inputs: list[list[Operand]]
    # All of them, with defaults and inferred ones.
    attrs: dict[str, AttrValue]
    ignored: set[int] = field(default_factory=set)
    shape_only: set[int] = field(default_factory=set)

    @property
    def output_dtypes(self) -> list[str]:
        return [dtype for arg in self.signature.outputs for dtype in arg.dtypes(self.attrs)]

    @property
    def fetched(self) -> list[int]:
        """The outputs that are compared. A variable is not read by being made."""
        if not self.inputs and any(arg.is_ref for arg in self.signature.outputs):
            return []
        return [
            i
            for i, dtype in enumerate(self.output_dtypes)
            if dtype not in dtypes.HANDLES and i not in self.ignored
        ]

    def operands(self) -> Iterator[Operand]:
        return (operand for operands in self.inputs for operand in operands)

    def literals(self) -> list[Array]:
        return [operand for operand in self.operands() if not isinstance(operand, Ref)]


@dataclass
class Case:
    statements: list[Statement] = field(default_factory=list)
    # For float32 results; see compare.scaled_tolerance.
    tolerance: float = 0
    # Why Tailrace deliberately differs here, if it does.
    known: str = ""
    known_gradient: str = ""
    has_special_values: bool = False
    is_corrupted: bool = False

    @property
    def is_block(self) -> bool:
        return len(self.statements) > 1 or self.statements[0].signature.is_stateful
