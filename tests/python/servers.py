"""Starts `tailrace serve` on free ports of 127.0.0.1."""

import contextlib
import http.client
import json
import subprocess
import time
from pathlib import Path

import pytest

import tailrace

COMMAND = Path(tailrace.__file__).parent / "bin/tailrace"
PATIENCE = 120
TOKEN = "a-token-for-the-tests"
# Runs a command in a network of its own, which has only loopback.
ALONE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def alone():
    if subprocess.run([*ALONE, "true"], capture_output=True).returncode != 0:
        pytest.skip("it needs a network namespace")
    return ALONE


def needs(module):
    found = (COMMAND.resolve().parents[1] / f"lib/libtailrace_{module}.so").exists()
    return pytest.mark.skipif(not found, reason=f"the {module} module was not built")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def refusal(*flags, within=()):
    command = [*within, COMMAND, "serve", *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode != 0 and "listening" not in result.stdout
    return result.stderr


class Running:
    def __init__(self, process):
        self.process = process
        urls = next(line for line in process.stdout if line.startswith("listening")).split()[2:]
        self.target = urls[1]
        self.http, self.grpc = (url.split("//")[1] for url in urls)

    def ask(self, path, body=None, headers=None, tls=None):
        if tls:
            connection = http.client.HTTPSConnection(self.http, timeout=PATIENCE, context=tls)
        else:
            connection = http.client.HTTPConnection(self.http, timeout=PATIENCE)
        with contextlib.closing(connection):
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, data, headers or {})
            answer = connection.getresponse()
            is_json = answer.getheader("Content-Type") == "application/json"
            return answer.status, json.load(answer) if is_json else answer.read().decode()

    def metric(self, name):
        lines = (line.rsplit(" ", 1) for line in self.ask("/metrics")[1].splitlines())
        return float(dict(lines).get(name, 0))


@contextlib.contextmanager
def serving(*flags):
    command = [COMMAND, "serve", "--http=0", "--grpc=0", "--threads=1", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Running(process)
            if process.poll() is None:
                process.terminate()
                assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def certificate(folder, name):
    """A certificate for 127.0.0.1 that signs itself, and its key."""
    paths = folder / f"{name}.pem", folder / f"{name}.key"
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [*request, *names, "-out", paths[0], "-keyout", paths[1]]
    subprocess.run(command, check=True, capture_output=True)
    return paths


def field(number, value):
    """A field of a protobuf message that holds a number, text or bytes."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)

    if isinstance(value, int):
        return varint(number * 8) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number * 8 + 2) + varint(len(value)) + value


def call(address, method, request, token=None):
    import grpc

    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        metadata = [("authorization", f"Bearer {token}")] if token else []
        try:
            return "OK", channel.unary_unary(method)(request, timeout=PATIENCE, metadata=metadata)
        except grpc.RpcError as error:
            return error.code().name, error.details()
