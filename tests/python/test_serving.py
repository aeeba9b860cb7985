import contextlib
import gzip
import http.client
import json
import math
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from servers import (
    COMMAND,
    PATIENCE,
    TOKEN,
    alone,
    call,
    certificate,
    eventually,
    field,
    needs,
    refusal,
    serving,
)

import tailrace.v1 as tf

pytestmark = needs("server")
PREDICT = "/v1/models/m:predict"


def export(folder, factor=2.0):
    with tf.Graph().as_default(), tf.Session() as session:
        x, n = tf.placeholder(tf.float32, [None], "x"), tf.placeholder(tf.int32, [None, 2])
        text, count = tf.placeholder(tf.string, [None]), tf.placeholder(tf.int64, [])
        scale = tf.Variable(factor)
        parsed = tf.parse_example(text, {"x": tf.FixedLenFeature([], tf.float32)})["x"] * scale
        labels = tf.tile([["low", "high"]], [tf.size(parsed), 1])
        scores = tf.stack([-parsed, parsed], 1)
        flags = tf.parse_example(text, {"flags": tf.FixedLenFeature([3], tf.int64)})["flags"]
        one = tf.placeholder(tf.float32, [1])
        counted = tf.while_loop(lambda i: i < count, lambda i: i + 1, [count * 0])
        sides = {
            "serving_default": ({"x": x}, {"y": x * scale}),
            "pair": ({"n": n, "text": text}, {"n": -n, "text": text, "text_bytes": text}),
            "regress": ({"inputs": text}, {"outputs": parsed}),
            "classify": ({"inputs": text}, {"classes": labels, "scores": scores}),
            "flags": (
                {"inputs": text},
                {"outputs": tf.to_float(tf.reduce_sum(flags * [1, 2, 4], 1))},
            ),
            "one": ({"x": one}, {"y": one * scale + tf.to_float(tf.raw_ops.Size(input=one))}),
            "spin": ({"n": count}, {"n": counted}),
            "grow": ({"n": count}, {"sum": tf.reduce_sum(tf.random_uniform([count]))}),
            "read": ({"text": text}, {"text": tf.read_file(text[0])}),
        }
        session.run(scale.initializer)
        builder = tf.saved_model.Builder(str(folder))
        signatures = {key: tf.saved_model.predict_signature_def(*v) for key, v in sides.items()}
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    tf.disable_v2_behavior()
    return export(tmp_path_factory.mktemp("models") / "m")


@pytest.fixture(scope="module")
def server(model):
    with serving(model, "--max-request-size=100000", "--limit=memory_bytes=10000000") as running:
        yield running


def named(signature, **body):
    return {"signature_name": signature, **body}


def grpc_predict(server, tensor, name="x", token=None, signature=""):
    request = field(1, field(1, "m") + field(3, signature)) + field(
        2, field(1, name) + field(2, tensor)
    )
    return call(server.grpc, "/tensorflow.serving.PredictionService/Predict", request, token)


def floats(*values):
    return tf.make_tensor_proto(np.float32(values)).SerializeToString()


def test_rows_and_columns(server):
    assert server.ask(PREDICT, {"instances": [1, 2.5]}) == (200, {"predictions": [2, 5]})
    assert server.ask(PREDICT, {"instances": [{"x": 0.1}]}) == (200, {"predictions": [0.2]})
    assert server.ask(PREDICT, {"inputs": {"x": [-math.inf]}}) == (200, {"outputs": [-math.inf]})
    assert server.ask("/v1/models/m/versions/1:predict", {"inputs": []}) == (200, {"outputs": []})
    rows = [{"n": [1, 2], "text": 'é"NaN\n'}, {"n": [3, 4.0], "text": {"b64": "/wA="}}]
    assert server.ask(PREDICT, named("pair", instances=rows))[1]["predictions"] == [
        {"n": [-1, -2], "text": 'é"NaN\n', "text_bytes": {"b64": "w6kiTmFOCg=="}},
        {"n": [-3, -4], "text": {"b64": "/wA="}, "text_bytes": {"b64": "/wA="}},
    ]


def test_an_extra_column_is_ignored(server):
    body = {"inputs": {"x": [1], "Variable/read:0": 5, "note": None}}
    assert server.ask(PREDICT, body) == (200, {"outputs": [2]})


def test_declared_shapes_are_not_enforced(server):
    assert server.ask(PREDICT, named("one", instances=[1, 2, 5]))[1] == {"predictions": [5, 7, 13]}
    assert server.ask(PREDICT, named("one", inputs=[[1, 2]]))[1] == {"outputs": [[4, 6]]}
    code, answer = grpc_predict(server, floats(1, 2, 5), signature="one")
    assert code == "OK" and field(5, np.float32([5, 7, 13]).tobytes()) in answer
    integers = tf.make_tensor_proto([1]).SerializeToString()
    assert "takes float32" in grpc_predict(server, integers, signature="one")[1]


def test_examples(server):
    body = named("flags", examples=[{"flags": [True, False, True]}, {"flags": [0, True, 2]}])
    assert server.ask("/v1/models/m:regress", body) == (200, {"results": [5, 10]})
    body = named("regress", examples=[{"x": 1.0}, {"x": [2.0], "other": "a"}])
    assert server.ask("/v1/models/m:regress", body) == (200, {"results": [2, 4]})
    body = named("regress", examples=[{"x": math.inf}])
    assert server.ask("/v1/models/m:regress", body) == (200, {"results": [math.inf]})
    body = named("classify", context={"x": 1.5}, examples=[{}])
    assert server.ask("/v1/models/m:classify", body)[1] == {"results": [[["low", -3], ["high", 3]]]}


def test_status_and_metadata(server):
    fine = {"error_code": "OK", "error_message": ""}
    status = {"version": "1", "state": "AVAILABLE", "status": fine}
    assert server.ask("/v1/models/m") == (200, {"model_version_status": [status]})
    signatures = server.ask("/v1/models/m/metadata")[1]["metadata"]["signature_def"]
    x = signatures["signature_def"]["serving_default"]["inputs"]["x"]
    assert (x["dtype"], x["tensor_shape"]["dim"][0]["size"]) == ("DT_FLOAT", "-1")


def test_grpc(server):
    code, answer = grpc_predict(server, floats(1, 2))
    assert code == "OK" and field(5, np.float32([2, 4]).tobytes()) in answer
    assert grpc_predict(server, floats(1), name="x:0")[0] == "INVALID_ARGUMENT"
    assert grpc_predict(server, b"\xff")[0] == "INVALID_ARGUMENT"
    assert grpc_predict(server, floats(*range(30_000)))[0] == "RESOURCE_EXHAUSTED"
    one_value_many_times = field(1, 1) + field(2, field(2, field(1, 10**9))) + field(5, bytes(4))
    assert grpc_predict(server, one_value_many_times)[0] == "RESOURCE_EXHAUSTED"
    assert call(server.grpc, "/tensorflow.MasterService/CreateSession", b"")[0] == "UNIMPLEMENTED"


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        (PREDICT, "{", 400, "not JSON"),
        (PREDICT, b'"\xff', 400, "not JSON"),
        (PREDICT, '{"inputs":' + "[" * 40_000 + "]" * 40_000 + "}", 400, "254"),
        (PREDICT, named("pair", inputs={"text": [math.nan]}), 400, "not a value of string"),
        (PREDICT, {}, 400, "either"),
        (PREDICT, {"instances": [[1], [1, 2]]}, 400, "differ"),
        (PREDICT, {"instances": ["one"]}, 400, '"one" is not a value of float32'),
        (PREDICT, {"instances": [{"x": 1, "Variable/read:0": 1}]}, 400, "has no input"),
        (PREDICT, {"inputs": {"Variable/read:0": 1}}, 400, "'x' is missing"),
        (PREDICT, named("pair", inputs={"n": [[2**31, 0]]}), 400, "2147483648"),
        (PREDICT, named("pair", inputs={"n": [[1, 0]]}), 400, "'text' is missing"),
        (PREDICT, named("absent", inputs=1), 400, "no signature"),
        (PREDICT, named("grow", inputs=10**8), 413, "memory_bytes"),
        (PREDICT, named("read", inputs=[__file__]), 403, "allows no files"),
        (PREDICT, {"instances": [1] * 1_000_000}, 413, "100000 bytes"),
        (PREDICT, [b" " * 60_000] * 2, 413, "100000 bytes"),
        ("/v1/models/m:regress", {"examples": [1]}, 400, "objects"),
        ("/v1/models/other:predict", {}, 404, "'m'"),
        ("/v1/models/m/versions/2:predict", {}, 404, "version 2"),
        ("/", None, 404, "/v1/models/NAME"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_and_the_server_goes_on(server, path, body, status, words):
    answered, answer = server.ask(path, body)
    assert answered == status and words in answer["error"]
    assert server.ask(PREDICT, {"instances": [1]})[0] == 200


def test_parsing_counts_against_the_limit_on_memory(model):
    with serving(model, "--limit=memory_bytes=1000000") as server:
        status, answer = server.ask(PREDICT, {"inputs": [[]] * 50_000})
        assert status == 413 and "parsing" in answer["error"]
        assert (
            server.ask(PREDICT, named("pair", inputs={"n": [[1, 2]], "text": ["[" * 50_000]}))[0]
            == 200
        )


def test_neither_compression_nor_headers_get_past_the_limit(server):
    assert server.ask(PREDICT, gzip.compress(b" " * 10**6), {"Content-Encoding": "gzip"})[0] == 413
    assert server.ask("/v1/models/m", None, {f"h{i}": "x" * 1000 for i in range(50)})[0] == 400


def test_versions_change_under_load(model, tmp_path):
    base = tmp_path / "m"
    shutil.copytree(model, base / "1")
    third = export(tmp_path / "next", 3.0)
    is_over = threading.Event()

    def load(server):
        while not is_over.is_set():
            assert server.ask(PREDICT, {"instances": [1]})[1]["predictions"] in ([2], [3])
            assert grpc_predict(server, floats(1))[0] == "OK"

    with serving(base) as server, ThreadPoolExecutor() as pool:
        clients = [pool.submit(load, server) for _ in range(2)]
        try:
            (base / "2").mkdir()
            shutil.copy(third / "saved_model.pb", base / "2")
            eventually(lambda: "variables.index" in str(server.ask("/v1/models/m/versions/2")))
            assert server.ask(PREDICT, {"instances": [1]})[1] == {"predictions": [2]}
            (third / "variables").rename(base / "2/variables")
            eventually(lambda: server.metric("tailrace_model_version") == 2)
            assert server.ask(PREDICT, {"instances": [1]})[1] == {"predictions": [3]}
            (base / "2").rename(base / "withdrawn")
            eventually(lambda: server.metric("tailrace_model_version") == 1)
        finally:
            is_over.set()
        for client in clients:
            client.result()


def export_functions(folder, **functions):
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None])
        define = tf.saved_model.predict_signature_def
        signatures = {name: define({"x": x}, {"y": f(x)}) for name, f in functions.items()}
        builder = tf.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
    return folder


def test_a_version_that_cannot_answer_replaces_none_that_can(model, tmp_path):
    def python(x, stateful=True):
        return tf.py_func(np.negative, [x], tf.float32, stateful)

    def in_a_branch(x):
        return tf.cond(x[0] > 0, lambda: python(x), lambda: x)

    broken = [
        ({}, "no signatures"),
        ({"serving_default": python}, "Python function"),
        ({"serving_default": in_a_branch}, "Python function"),
        ({"serving_default": lambda x: x + python(1.0, stateful=False)}, "Python function"),
        ({"alone": python}, "signature 'alone'"),
        ({"first": python, "second": python}, "Python function"),
        ({"serving_default": tf.negative, "one": python}, "signature 'one'"),
    ]
    base = tmp_path / "m"
    shutil.copytree(model, base / "1")
    with serving(base) as server:
        for number, (functions, words) in enumerate(broken, 2):
            export_functions(tmp_path / "next", **functions).rename(base / str(number))
            path = f"/v1/models/m/versions/{number}"
            eventually(lambda path=path: server.ask(path)[0] == 200)
            (status,) = server.ask(path)[1]["model_version_status"]
            assert status["state"] == "END" and words in status["status"]["error_message"]
            assert server.ask(PREDICT, {"instances": [1]})[1] == {"predictions": [2]}
        usable = export_functions(tmp_path / "next", serving_default=tf.negative, new=python)
        usable.rename(base / "20")
        eventually(lambda: server.metric("tailrace_model_version") == 20)
        assert server.ask(PREDICT, {"instances": [1]})[1] == {"predictions": [-1]}


def test_a_batch_gives_each_request_its_own_rows_and_errors(model):
    with (
        serving(model, "--batch=4", "--batch-wait=600000") as server,
        ThreadPoolExecutor(3) as pool,
    ):
        bodies = [{"instances": rows} for rows in ([1], [2, 3], [4])]
        answers = pool.map(lambda body: server.ask(PREDICT, body)[1]["predictions"], bodies)
        assert list(answers) == [[2], [4, 6], [8]]
        assert server.metric("tailrace_batched_requests_total") == 3
        bodies = [named("regress", examples=[{"x": x}] * 2) for x in (1.0, "text")]
        answers = pool.map(lambda body: server.ask("/v1/models/m:regress", body)[0], bodies)
        assert list(answers) == [200, 400]


def test_overload_is_refused_and_sigterm_lets_a_request_finish(model):
    with serving(model, "--max-requests=1") as server:
        host, port = server.http.split(":")
        with socket.create_connection((host, port), PATIENCE) as slow:
            slow.sendall(f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 14\r\n\r\n".encode())
            eventually(lambda: server.metric("tailrace_requests_in_progress") == 1)
            assert server.ask(PREDICT, {"instances": [1]})[0] == 503
            assert grpc_predict(server, floats(1))[0] == "UNAVAILABLE"
            assert server.metric('tailrace_requests_total{protocol="http",code="UNAVAILABLE"}') == 1
            server.process.terminate()
            assert server.process.stdout.readline() == "stopping\n"
            slow.sendall(b'{"inputs":[4]}')
            assert slow.makefile("rb").read().endswith(b'{"outputs":[8.0]}\n')
        assert server.process.wait(PATIENCE) == 0


MOST_CONNECTIONS = 512


def connect(server, stack):
    return stack.enter_context(socket.create_connection(server.http.split(":"), PATIENCE))


def answer_on(client, request=""):
    client.sendall(request.encode())
    with http.client.HTTPResponse(client) as answer:
        answer.begin()
        return answer.status, answer.read()


@pytest.mark.parametrize("sent", ["", "GET /hea", "GET /healthz HTTP/1.1\r\n\r\n"])
def test_idle_connections_make_way_for_new_ones(model, sent):
    with serving(model) as server, contextlib.ExitStack() as stack:
        clients = [connect(server, stack) for _ in range(MOST_CONNECTIONS)]
        for client in clients:
            client.sendall(sent.encode())
            if sent.endswith("\n"):
                assert answer_on(client) == (200, b"ok\n")
        assert server.ask(PREDICT, {"instances": [1]}) == (200, {"predictions": [2]})
        if not sent:
            assert clients[0].recv(1) == b""
            assert answer_on(clients[1], "GET /healthz HTTP/1.1\r\n\r\n")[0] == 200


def test_busy_connections_are_kept_and_one_more_is_refused(model):
    head = f"POST {PREDICT} HTTP/1.1\r\nContent-Length: 14\r\nExpect: 100-continue\r\n\r\n"
    with serving(model, "--max-requests=1000") as server, contextlib.ExitStack() as stack:
        clients = [connect(server, stack) for _ in range(MOST_CONNECTIONS)]
        for client in clients:
            client.sendall(head.encode())
            assert client.recv(100).startswith(b"HTTP/1.1 100")
        status, body = answer_on(connect(server, stack))
        assert status == 503 and "512 busy connections" in json.loads(body)["error"]
        assert answer_on(clients[0], '{"inputs":[4]}') == (200, b'{"outputs":[8.0]}\n')


def test_only_a_client_with_the_token_keeps_its_connection(model, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    with (
        serving(model, "--token-file", tmp_path / "token") as server,
        contextlib.ExitStack() as stack,
    ):
        for path, status in (("/healthz", 200), ("/metrics", 401)):
            client, line = connect(server, stack), f"GET {path} HTTP/1.1\r\n"
            assert answer_on(client, f"{line}Authorization: Bearer {TOKEN}\r\n\r\n")[0] == 200
            assert answer_on(client, f"{line}\r\n")[0] == status
            client.settimeout(60)  # Less than an idle connection is kept.
            assert client.recv(1) == b""


def test_sigterm_lets_a_grpc_call_finish(model):
    with serving(model, "--batch=2", "--batch-wait=1500") as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(grpc_predict, server, floats(4))
        eventually(lambda: answer.done() or server.metric("tailrace_requests_in_progress") == 1)
        server.process.terminate()
        assert field(5, np.float32(8).tobytes()) in answer.result()[1]
        assert server.process.wait(PATIENCE) == 0


def test_a_run_has_a_time_limit(model):
    with serving(model, "--timeout=0.05") as server:
        assert server.ask(PREDICT, named("spin", inputs=2**50))[0] == 504


def test_a_token(model, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    with serving(model, "--token-file", tmp_path / "token") as server:
        for given, status in (("", 401), (TOKEN[:-1] + "x", 401), (TOKEN, 200)):
            headers = {"Authorization": f"Bearer {given}"}
            assert server.ask(PREDICT, {"instances": [1]}, headers)[0] == status
            code = grpc_predict(server, floats(1), token=given)[0]
            assert code == ("OK" if status == 200 else "UNAUTHENTICATED")
        assert (server.ask("/healthz")[0], server.ask("/metrics")[0]) == (200, 401)
        assert call(server.grpc, "/grpc.health.v1.Health/Check", b"") == ("OK", field(1, 1))


def test_tls_with_client_certificates(model, tmp_path):
    (pem, key), client = certificate(tmp_path, "server"), certificate(tmp_path, "client")
    with serving(model, "--tls-cert", pem, "--tls-key", key, "--client-ca", client[0]) as server:
        tls = ssl.create_default_context(cafile=pem)
        with pytest.raises(OSError):
            server.ask("/healthz", tls=tls)
        tls.load_cert_chain(*client)
        assert server.ask(PREDICT, {"inputs": [1] * 50_000}, tls=tls)[1]["outputs"] == [2] * 50_000


def test_an_address_beyond_loopback_must_be_guarded_or_declared_open(model, tmp_path):
    for flag in ("--http=0.0.0.0:0", "--grpc=0.0.0.0:0", "--grpc=[::]:0"):
        assert "needs a token" in refusal(model, flag, within=alone())
    (tmp_path / "token").write_text(TOKEN)
    for flag in ("--open-to-anyone", f"--token-file={tmp_path}/token"):
        command = [*alone(), COMMAND, "serve", model, "--http=0.0.0.0:0", flag]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert any(line.startswith("listening") for line in process.stdout)
            finally:
                process.kill()


def test_what_it_will_not_start_with(model, server, tmp_path):
    assert "in use" in refusal(model, f"--grpc={server.grpc}")
    assert "need TLS" in refusal(model, "--http=0", "--client-ca", __file__)
    assert "numbered folder" in refusal(tmp_path, "--http=0")
    (tmp_path / "token").write_text("short")
    assert "at least 16" in refusal(model, "--http=0", "--token-file", tmp_path / "token")
