"""The ops that a library knows."""

from collections import defaultdict
from typing import Any

from tools.oracle.messages import KernelList, OpList
from tools.oracle.signature import Signature


class Catalogue:
    def __init__(self, op_list: bytes, kernel_list: bytes) -> None:
        self._ops = {op.name: op for op in OpList.FromString(op_list).op}
        self._kernels: defaultdict[str, list[Any]] = defaultdict(list)
        for kernel in KernelList.FromString(kernel_list).kernel:
            self._kernels[kernel.op].append(kernel)
        self._signatures: dict[str, Signature] = {}
        # A name that starts with an underscore is a library's own business.
        self.known = {name for name in self._ops if not name.startswith("_")}
        self.runnable = self.known.intersection(self._kernels)

    def signature(self, name: str) -> Signature:
        if name not in self._signatures:
            self._signatures[name] = Signature(self._ops[name], self._kernels[name])
        return self._signatures[name]
