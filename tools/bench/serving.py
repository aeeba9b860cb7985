"""Loads `tailrace serve` on loopback for a few seconds, with a new version in the middle.

PYTHONPATH=build/release/python python -m tools.bench.serving
"""

import json
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc
import numpy as np

import tailrace
import tailrace.v1 as tf

MODEL = Path(__file__).parents[2] / "examples/demo/fashion.pb"
COMMAND = Path(tailrace.__file__).parent / "bin/tailrace"
IMAGE = np.random.default_rng(0).integers(0, 256, (1, 28, 28, 1)).astype(np.float32)
CLIENTS = 4
SECONDS = 2
Call = Callable[[], bytes]


def rest_client(port: int, path: str, body: str = "") -> Call:
    """Python's own client takes longer than the server does."""
    connection = socket.create_connection(("127.0.0.1", port))
    answers = connection.makefile("rb")
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
    request = (head + body).encode()

    def ask() -> bytes:
        connection.sendall(request)
        status, *lines = iter(answers.readline, b"\r\n")
        if b" 200 " not in status:
            raise RuntimeError(f"A request was lost: {status!r}")
        length = next(line for line in lines if line.startswith(b"Content-Length"))
        return answers.read(int(length.split()[1]))

    return ask


def grpc_client(port: int) -> Call:
    def field(number: int, value: bytes) -> bytes:
        # A length may take two bytes even where one would do.
        return bytes([number * 8 + 2, len(value) % 128 + 128, len(value) // 128]) + value

    tensor = tf.make_tensor_proto(IMAGE).SerializeToString()
    request = field(1, field(1, b"m")) + field(2, field(1, b"image") + field(2, tensor))
    channel = grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)])
    return partial(channel.unary_unary("/tensorflow.serving.PredictionService/Predict"), request)


def times_of(call: Callable[[], object], seconds: float) -> list[float]:
    times, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        call()
        times.append(time.perf_counter() - start)
    return times


def report(name: str, times: list[float], seconds: float) -> None:
    cuts = statistics.quantiles(times, n=100)
    counts = f"{len(times):,} | {len(times) / seconds:,.0f}"
    print(f"| {name} | {counts} | {cuts[49] * 1e3:.2f} ms | {cuts[98] * 1e3:.2f} ms |")


def under_load(name: str, client: Callable[[], Call], port: int, version: Path) -> None:
    """Any request that fails ends the program."""
    with ThreadPoolExecutor(CLIENTS) as pool:
        loads = [pool.submit(times_of, client(), 2 * SECONDS) for _ in range(CLIENTS)]
        time.sleep(SECONDS / 2)
        version.with_suffix(".next").rename(version)
        time.sleep(SECONDS)
        if f'"version":"{version.name}"'.encode() not in rest_client(port, "/v1/models/m")():
            raise RuntimeError("The version did not change under load")
        times = [each for load in loads for each in load.result()]
    report(f"{name}, {CLIENTS} clients and a new version", times, 2 * SECONDS)


def measure(http_port: int, grpc_port: int, base: Path) -> None:
    body = json.dumps({"instances": IMAGE.tolist()})
    clients: dict[str, Callable[[], Call]] = {
        "REST": lambda: rest_client(http_port, "/v1/models/m:predict", body),
        "gRPC": lambda: grpc_client(grpc_port),
    }
    for version, (name, client) in enumerate(clients.items(), 2):
        shutil.copytree(base / "1", base / f"{version}.next")
        report(f"{name}, one client", times_of(client(), SECONDS), SECONDS)
        under_load(name, client, http_port, base / str(version))


def main() -> None:
    model = tailrace.load(MODEL, threads=1)
    print("| | Requests | A second | Median | p99 |\n|---|---|---|---|---|")
    report("In process, from Python", times_of(lambda: model(IMAGE), SECONDS), SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        model.save((base := Path(folder, "m")) / "1")
        command = [str(COMMAND), "serve", str(base), "--http=0", "--grpc=0", "--threads=1"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                line = next(line for line in server.stdout or () if line.startswith("listening"))
                http_port, grpc_port = (int(url.rsplit(":", 1)[1]) for url in line.split()[2:])
                measure(http_port, grpc_port, base)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
