import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import PATIENCE, TOKEN, alone, call, certificate, eventually, field, needs, serving

import tailrace.v1 as tf

pytestmark = needs("server")


@pytest.fixture
def target():
    server = tf.train.Server.create_local_server()
    yield server.target
    server.stop()


def test_training_with_a_graph_that_grows(target, tmp_path):
    x, w = tf.placeholder(tf.float32, []), tf.Variable(0.0, use_resource=True)
    with tf.Session(target) as session:
        step = tf.train.GradientDescentOptimizer(0.25).minimize((w - x) ** 2)
        session.run(tf.global_variables_initializer())
        session.run(step, {x: 8})
        saver = tf.train.Saver()
        saved = saver.save(session, str(tmp_path / "model"))
        session.run(step, {x: 8})
        assert session.run([w, w, tf.as_string(7)]) == [6, 6, b"7"]
        saver.restore(session, saved)
        assert session.run(w) == 4
        with pytest.raises(tf.errors.InvalidArgumentError, match="Placeholder"):
            session.run(step)


def test_a_saved_model_goes_from_one_server_to_another(target, tmp_path):
    w = tf.Variable(3.0, use_resource=True)
    tf.Variable(1, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    x = tf.placeholder(tf.float32, [], "x")
    with tf.Session(target) as session:
        session.run(w.initializer)
        tf.saved_model.simple_save(session, tmp_path / "m", {"x": x}, {"y": tf.multiply(x, w, "y")})
    with serving("--files", tmp_path) as server, tf.Session(server.target, tf.Graph()) as session:
        tf.saved_model.load(session, ["serve"], tmp_path / "m")
        assert session.run("y:0", {"x:0": 2}) == 6


def test_variables_are_shared_by_name_until_a_reset(target):
    count = tf.Variable(1, name="count")
    with tf.Session(target) as session:
        session.run(count.initializer)
    with tf.Graph().as_default():
        assert tf.Session(target).run(tf.Variable(5, name="count").assign_add(1)) == 2
    with pytest.raises(tf.errors.FailedPreconditionError):
        tf.Session(target, config=tf.ConfigProto(isolate_session_state=True)).run(count)
    old = tf.Session(target)
    tf.Session.reset(target, ["another"])
    assert tf.Session(target).run(count) == 2
    with pytest.raises(tf.errors.AbortedError):
        old.run(count)
    tf.Session.reset(target)
    with pytest.raises(tf.errors.FailedPreconditionError):
        tf.Session(target).run(count)


def test_state_with_no_shared_name_stays_with_its_session(target):
    queues = [tf.FIFOQueue(2, tf.int32, shared_name=name) for name in (None, "jobs")]
    numbers = tf.data.make_one_shot_iterator(tf.data.Dataset.range(9)).get_next()
    fresh = [tf.random_uniform([], seed=1), numbers]
    first, second = tf.Session(target), tf.Session(target)
    first.run([queue.enqueue(1) for queue in queues])
    assert second.run([queue.size() for queue in queues]) == [0, 1]
    assert first.run(fresh) == second.run(fresh) == tf.Session().run(fresh)


def test_a_partial_run(target):
    a, b = tf.placeholder(tf.int32), tf.placeholder(tf.int32)
    doubled = a * 2
    total = doubled + b
    session = tf.Session(target)
    handle = session.partial_run_setup([doubled, total], [a, b])
    assert session.partial_run(handle, doubled, {a: 2}) == 4
    assert session.partial_run(handle, total, {b: 1}) == 5
    with pytest.raises(tf.errors.InvalidArgumentError, match="ended"):
        session.partial_run(handle, total, {b: 1})


def test_a_graph_runs_on_one_task():
    cluster = tf.train.ClusterSpec({"worker": ["127.0.0.1:0"]})
    server = tf.train.Server(cluster)
    session = tf.Session(server.target)
    assert session.list_devices()[0].name == "/job:worker/replica:0/task:0/device:CPU:0"
    with tf.device(tf.train.replica_device_setter(cluster=cluster)), tf.device("/job:worker"):
        assert session.run(tf.constant(1)) == 1
    with tf.device(tf.train.replica_device_setter(ps_tasks=1)):
        elsewhere = tf.Variable(1)
    with pytest.raises(tf.errors.UnimplementedError, match=r"docs/clusters\.md"):
        session.run(elsewhere.initializer)
    server.stop()


def test_a_server_beyond_loopback_needs_a_token():
    script = "import tailrace.v1 as tf; tf.train.Server({'worker': ['0.0.0.0:0']}, token='')"
    result = subprocess.run([*alone(), sys.executable, "-c", script], capture_output=True)
    assert b"PermissionDeniedError" in result.stderr and b"needs a token" in result.stderr


def test_a_process_exits_quietly_with_a_server_and_a_session_left_open():
    script = """
import tailrace.v1 as tf
session = tf.Session(tf.train.Server.create_local_server().target)
print(session.run(tf.py_func(lambda: 7, [], tf.int64)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"7\n", b"")


def test_a_lost_server_fails_the_call_and_a_list_passes_it_over(target):
    waiting = tf.FIFOQueue(1, tf.int32).dequeue()
    with serving() as server, ThreadPoolExecutor() as pool:
        run = pool.submit(tf.Session(server.target).run, waiting)
        eventually(lambda: server.metric("tailrace_requests_in_progress") == 1)
        server.process.kill()
        server.process.wait()
        assert isinstance(run.exception(), tf.errors.UnavailableError)
    assert tf.Session(f"{server.grpc}, {target}").run(tf.constant(1)) == 1


def test_a_waiting_run_ends_with_its_time_or_its_session():
    waiting = tf.FIFOQueue(1, tf.int32).dequeue()
    with serving() as server, ThreadPoolExecutor() as pool:
        session = tf.Session(server.target)
        with pytest.raises(tf.errors.DeadlineExceededError):
            session.run(waiting, options=tf.RunOptions(timeout_in_ms=20))
        eventually(lambda: server.metric("tailrace_requests_in_progress") == 0)
        run = pool.submit(session.run, waiting)
        eventually(lambda: server.metric("tailrace_requests_in_progress") == 1)
        session.close()
        assert isinstance(run.exception(), tf.errors.CancelledError)
        eventually(lambda: server.metric("tailrace_requests_in_progress") == 0)


def test_a_request_that_comes_twice_runs_once(target):
    count = tf.Variable(0)
    step = count.assign_add(1)
    session = tf.Session(target)
    session.run(count.initializer)
    address, service = target.removeprefix("grpc://"), "/tensorflow.MasterService/"
    graph = field(1, session.graph_def.SerializeToString())
    created = call(address, service + "CreateSession", graph)[1]
    request = created[: 2 + created[1]] + field(4, step.op.name) + field(8, 12345)
    assert [call(address, service + "RunStep", request)[0] for _ in range(2)] == ["OK", "ABORTED"]
    assert session.run(count) == 1


def test_sessions_are_limited_and_reclaimed():
    with serving("--max-sessions=1") as server:
        first = tf.Session(server.target)
        with pytest.raises(tf.errors.ResourceExhaustedError):
            tf.Session(server.target)
        first.close()
        tf.Session(server.target).close()
    with serving("--idle-timeout=0.01") as server:
        session = tf.Session(server.target)
        eventually(lambda: server.metric("tailrace_sessions") == 0)
        with pytest.raises(tf.errors.AbortedError, match="idle"):
            session.run(tf.constant(1))


def test_memory_is_limited_over_all_sessions():
    big = [tf.Variable(tf.random_uniform([1_500_000])) for _ in range(3)]
    with serving("--limit=memory_bytes=16000000") as server:
        with pytest.raises(tf.errors.ResourceExhaustedError, match="memory_bytes"):
            for each in big:
                with tf.Session(server.target) as session:
                    session.run(each.initializer)
        assert each is not big[0]
        tf.Session.reset(server.target)
        tf.Session(server.target).run(big[2].initializer)


def test_files_are_confined_to_the_named_folder(target, tmp_path):
    inside = tmp_path / "data"
    inside.mkdir()
    (tmp_path / "data-secret").write_text("secret")
    (inside / "link").symlink_to(tmp_path / "data-secret")
    path = tf.placeholder(tf.string, [])
    read, write = tf.read_file(path), tf.write_file(path, "text")
    with serving("--files", inside) as server, tf.Session(server.target) as session:
        session.run(write, {path: f"{inside}/new"})
        assert session.run(read, {path: f"{inside}/new"}) == b"text"
        for name in ("-secret", "/../data-secret", "/link"):
            for op in (read, write):
                with pytest.raises(tf.errors.PermissionDeniedError):
                    session.run(op, {path: f"{inside}{name}"})
    with pytest.raises(tf.errors.PermissionDeniedError):
        tf.Session(target).run(read, {path: f"{inside}/new"})


def test_a_token_and_certificates(tmp_path, monkeypatch):
    (pem, key), client = certificate(tmp_path, "server"), certificate(tmp_path, "client")
    (tmp_path / "token").write_text(TOKEN)
    flags = "--tls-cert", pem, "--tls-key", key, "--client-ca", client[0]
    with serving(*flags, "--token-file", tmp_path / "token") as server:
        monkeypatch.setenv("TAILRACE_TLS_CA", str(pem))
        with pytest.raises(tf.errors.UnavailableError):
            tf.Session(server.target)
        monkeypatch.setenv("TAILRACE_TLS_CERT", str(client[0]))
        monkeypatch.setenv("TAILRACE_TLS_KEY", str(client[1]))
        with pytest.raises(tf.errors.UnauthenticatedError):
            tf.Session(server.target)
        monkeypatch.setenv("TAILRACE_TOKEN", TOKEN)
        assert tf.Session(server.target).run(tf.constant(1)) == 1
