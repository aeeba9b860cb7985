"""What this machine could do at best, and how much arithmetic a workload is."""

import ctypes as ct
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

from tools.bench.workload import Workload

_PEAK_STEPS, _PEAK_TRIES = 10_000_000, 15


def compile_c(name: str, folder: Path) -> Path:
    """Builds one of the C files beside this one, for this CPU."""
    source, library = Path(__file__).with_name(f"{name}.c"), folder / f"{name}.so"
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    return library


def peak_flops(folder: Path, threads: int) -> float:
    """Floating-point operations in a second, when every thread does only multiply-adds."""
    multiply_add = ct.CDLL(str(compile_c("peak", folder))).multiply_add
    multiply_add.argtypes, multiply_add.restype = [ct.c_long], ct.c_double
    rates = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(_PEAK_TRIES):
            began = perf_counter()
            flops: float = sum(pool.map(multiply_add, [_PEAK_STEPS] * threads))
            rates.append(flops / (perf_counter() - began))
    return max(rates)


def flops_of(folder: Path, program: Path) -> float:
    """Those of one call's products and convolutions, as `tailrace bench` counts them."""
    workload = Workload.load(folder)
    command = [str(program), "bench", str(folder / workload.model), "--seconds=0.001"]
    command += [f"--shape={n}={','.join(map(str, x.shape))}" for n, x in workload.feeds.items()]
    command += [f"--init={name}" for name in workload.initializers]
    command += [f"--fetch={name}" for name in workload.fetches]
    command += [f"--target={name}" for name in workload.targets]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (count,) = re.findall(r"(\S+) GFLOP in", report)
    return float(count) * 1e9
