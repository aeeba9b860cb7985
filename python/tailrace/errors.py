"""The exceptions of runs and of files, one for each status code."""

from __future__ import annotations

from typing import Any, ClassVar

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(Exception):
    """`op` is the operation at fault, where there is one."""

    _by_code: ClassVar[dict[int, type[OpError]]] = {}
    error_code: int = UNKNOWN

    def __init_subclass__(cls, code: int | None = None) -> None:
        if code is not None:
            cls.error_code = code
            OpError._by_code[code] = cls

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int | None = None) -> None:
        super().__init__()
        self.node_def = node_def
        self.op = op
        self.message = message
        if error_code is not None:
            self.error_code = error_code

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, None, self.message, self.error_code)


class CancelledError(OpError, code=CANCELLED):
    """The session or the queue was closed."""


class UnknownError(OpError, code=UNKNOWN):
    """No other code fits."""


class InvalidArgumentError(OpError, code=INVALID_ARGUMENT):
    """A value, shape or attribute is wrong."""


class DeadlineExceededError(OpError, code=DEADLINE_EXCEEDED):
    """The run took longer than its limit."""


class NotFoundError(OpError, code=NOT_FOUND):
    """There is no file, tensor or op of that name."""


class AlreadyExistsError(OpError, code=ALREADY_EXISTS):
    """The name is taken."""


class PermissionDeniedError(OpError, code=PERMISSION_DENIED):
    """A file may not be read or written."""


class ResourceExhaustedError(OpError, code=RESOURCE_EXHAUSTED):
    """Memory or disk space ran out, or a limit was passed."""


class FailedPreconditionError(OpError, code=FAILED_PRECONDITION):
    """Something has to be done first, such as initialising a variable."""


class AbortedError(OpError, code=ABORTED):
    """Another action got in the way."""


class OutOfRangeError(OpError, code=OUT_OF_RANGE):
    """The input has come to its end."""


class UnimplementedError(OpError, code=UNIMPLEMENTED):
    """Tailrace does not do this."""


class InternalError(OpError, code=INTERNAL):
    """A fault in Tailrace."""


class UnavailableError(OpError, code=UNAVAILABLE):
    """A server does not answer."""


class DataLossError(OpError, code=DATA_LOSS):
    """A file is damaged or cut short."""


class UnauthenticatedError(OpError, code=UNAUTHENTICATED):
    """Credentials are missing or wrong."""


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    return OpError._by_code[error_code]


def error_code_from_exception_type(cls: type[OpError]) -> int:
    return cls.error_code


def from_status(code: int, message: bytes) -> OpError:
    """For the engine, whose messages may quote any bytes."""
    return OpError._by_code[code](None, None, message.decode(errors="replace"))
