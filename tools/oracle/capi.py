"""As much of TensorFlow's C API as the oracle and the benchmark need, for any library with it."""

from __future__ import annotations

import ctypes as ct
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tools.oracle import dtypes
from tools.oracle.dtypes import Array
from tools.oracle.signature import Shape

CODES = (
    "OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND",
    "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED",
    "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
)  # fmt: skip
_TSTRING_BYTES = 24
P, INT, SIZE, TEXT = ct.c_void_p, ct.c_int, ct.c_size_t, ct.c_char_p


class _Output(ct.Structure):
    _fields_ = (("operation", P), ("index", INT))


class _Buffer(ct.Structure):
    _fields_ = (("data", P), ("length", SIZE))


_FUNCTIONS = {  # name: (result, *arguments)
    "TF_NewStatus": (P,),
    "TF_GetCode": (INT, P),
    "TF_Message": (TEXT, P),
    "TF_NewBufferFromString": (P, TEXT, SIZE),
    "TF_DeleteBuffer": (None, P),
    "TF_GetAllOpList": (P,),
    "TF_GetAllRegisteredKernels": (P, P),
    "TF_NewGraph": (P,),
    "TF_DeleteGraph": (None, P),
    "TF_NewImportGraphDefOptions": (P,),
    "TF_GraphImportGraphDef": (None, P, P, P, P),
    "TF_GraphOperationByName": (P, P, TEXT),
    "TF_GraphGetTensorNumDims": (INT, P, _Output, P),
    "TF_GraphGetTensorShape": (None, P, _Output, P, INT, P),
    "TF_OperationName": (TEXT, P),
    "TF_AddGradients": (None, P, P, INT, P, INT, P, P, P),
    "TF_NewSessionOptions": (P,),
    "TF_SetConfig": (None, P, TEXT, SIZE, P),
    "TF_NewSession": (P, P, P, P),
    "TF_LoadSessionFromSavedModel": (P, P, P, TEXT, P, INT, P, P, P),
    "TF_CloseSession": (None, P, P),
    "TF_DeleteSession": (None, P, P),
    "TF_SessionRun": (None, P, P, P, P, INT, P, P, INT, P, INT, P, P),
    "TF_AllocateTensor": (P, INT, P, INT, SIZE),
    "TF_DeleteTensor": (None, P),
    "TF_TensorType": (INT, P),
    "TF_NumDims": (INT, P),
    "TF_Dim": (ct.c_int64, P, INT),
    "TF_TensorData": (P, P),
    "TF_StringInit": (None, P),
    "TF_StringCopy": (None, P, TEXT, SIZE),
    "TF_StringGetDataPointer": (P, P),
    "TF_StringGetSize": (SIZE, P),
}


class StatusError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Library(ct.CDLL):
    def __init__(self, path: Path, config: bytes) -> None:
        super().__init__(os.fspath(path))
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = getattr(self, name)
            function.restype, function.argtypes = result, arguments
        self.status = self.TF_NewStatus()
        self.import_options = self.TF_NewImportGraphDefOptions()
        self.session_options = self.TF_NewSessionOptions()
        self.TF_SetConfig(self.session_options, config, len(config), self.status)
        self.check()

    def check(self) -> None:
        if code := self.TF_GetCode(self.status):
            raise StatusError(CODES[code], self.TF_Message(self.status).decode(errors="replace"))

    def take(self, buffer: int) -> bytes:
        fields = _Buffer.from_address(buffer)
        contents = ct.string_at(fields.data, fields.length)
        self.TF_DeleteBuffer(buffer)
        return contents

    def to_tensor(self, array: Array) -> int:
        code = dtypes.CODES[dtypes.name_of(array.dtype)]
        size = array.size * _TSTRING_BYTES if array.dtype == object else array.nbytes
        dims = (ct.c_int64 * array.ndim)(*array.shape)
        tensor: int = self.TF_AllocateTensor(code, dims, array.ndim, size)
        data = self.TF_TensorData(tensor)
        if array.dtype == object:
            for i, text in enumerate(array.flat):
                self.TF_StringInit(data + i * _TSTRING_BYTES)
                self.TF_StringCopy(data + i * _TSTRING_BYTES, text, len(text))
        elif size:
            ct.memmove(data, array.tobytes(), size)
        return tensor

    def to_array(self, tensor: int) -> Array:
        shape = [self.TF_Dim(tensor, axis) for axis in range(self.TF_NumDims(tensor))]
        array = np.empty(shape, dtypes.numpy_dtype(dtypes.NAMES[self.TF_TensorType(tensor)]))
        data = self.TF_TensorData(tensor)
        if array.dtype == object:
            for i in range(array.size):
                slot = data + i * _TSTRING_BYTES
                start, size = self.TF_StringGetDataPointer(slot), self.TF_StringGetSize(slot)
                array.flat[i] = ct.string_at(start, size)
        elif array.size:
            ct.memmove(array.ctypes.data, data, array.nbytes)
        return array


class Graph:
    """A graph with one Session, made on first use. Tensors go by names such as "x:0"."""

    def __init__(self, lib: Library) -> None:
        self._lib, self._graph, self._session = lib, lib.TF_NewGraph(), None

    def close(self) -> None:
        if self._session:
            self._lib.TF_CloseSession(self._session, self._lib.status)
            self._lib.TF_DeleteSession(self._session, self._lib.status)
        self._lib.TF_DeleteGraph(self._graph)

    def load(self, graph_def: bytes) -> None:
        lib = self._lib
        buffer = lib.TF_NewBufferFromString(graph_def, len(graph_def))
        lib.TF_GraphImportGraphDef(self._graph, buffer, lib.import_options, lib.status)
        lib.TF_DeleteBuffer(buffer)
        lib.check()

    def load_saved_model(self, folder: Path) -> None:
        """Loads the graph tagged "serve", with the Session that holds its variables."""
        lib, tags = self._lib, (TEXT * 1)(b"serve")
        self._session = lib.TF_LoadSessionFromSavedModel(
            lib.session_options, None, bytes(folder), tags, len(tags), self._graph, None, lib.status
        )
        lib.check()

    def shape(self, name: str) -> Shape:
        lib, output = self._lib, self._outputs([name])[0]
        rank = lib.TF_GraphGetTensorNumDims(self._graph, output, lib.status)
        lib.check()
        if rank < 0:
            return None
        dims = (ct.c_int64 * rank)()
        lib.TF_GraphGetTensorShape(self._graph, output, dims, rank, lib.status)
        return tuple(dims)

    def add_gradient(self, weights: Mapping[str, str], x: str) -> str:
        """Differentiates the keys of `weights`, weighted by its values."""
        lib, dx = self._lib, _Output()
        ys, dys = self._outputs(list(weights)), self._outputs(list(weights.values()))
        xs = self._outputs([x])
        lib.TF_AddGradients(self._graph, ys, len(ys), xs, 1, dys, lib.status, ct.byref(dx))
        lib.check()
        if not dx.operation:
            raise StatusError("NOT_FOUND", f"no gradient reaches {x}")
        return f"{lib.TF_OperationName(dx.operation).decode()}:{dx.index}"

    def run(
        self, feeds: Mapping[str, Array], fetches: Sequence[str], targets: Sequence[str] = ()
    ) -> list[Array]:
        lib = self._lib
        with self.run_arguments(feeds, fetches, targets) as (arguments, fetched):
            lib.TF_SessionRun(*arguments)
            lib.check()
            return [lib.to_array(tensor) for tensor in fetched if tensor]

    @contextmanager
    def run_arguments(
        self, feeds: Mapping[str, Array], fetches: Sequence[str], targets: Sequence[str]
    ) -> Iterator[tuple[tuple[object, ...], ct.Array[ct.c_void_p]]]:
        """TF_SessionRun's arguments, and the one that takes its results. Exit frees the tensors."""
        lib = self._lib
        if not self._session:
            self._session = lib.TF_NewSession(self._graph, lib.session_options, lib.status)
            lib.check()
        fed = (P * len(feeds))(*map(lib.to_tensor, feeds.values()))
        fetched = (P * len(fetches))()
        operations = (P * len(targets))(*map(self._operation, targets))
        try:
            yield (
                P(self._session), None,
                self._outputs(list(feeds)), fed, len(feeds),
                self._outputs(fetches), fetched, len(fetches),
                operations, len(targets), None, P(lib.status),
            ), fetched  # fmt: skip
        finally:
            for tensor in filter(None, [*fed, *fetched]):
                lib.TF_DeleteTensor(tensor)

    def _operation(self, name: str) -> int:
        operation: int = self._lib.TF_GraphOperationByName(self._graph, name.encode())
        return operation

    def _outputs(self, names: Sequence[str]) -> ct.Array[_Output]:
        pairs = (name.rpartition(":") for name in names)
        return (_Output * len(names))(*(_Output(self._operation(n), int(i)) for n, _, i in pairs))
