import importlib.util
import os
import pickle
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from servers import ALONE, COMMAND, PATIENCE, alone, needs

import tailrace
import tailrace.v1 as tf

ROOT = Path(__file__).parents[2]
EXAMPLE = sys.executable, ROOT / "examples/python/train_cluster.py", "--width=8", "--batch=16"
FLAGS = (
    "-np 2 --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated "
    "--mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none "
    "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"
)
# mpirun listens on every interface, so it gets a network that has only loopback.
TWO_RANKS = [*ALONE, "mpirun", *FLAGS.split()]


@pytest.fixture
def network():
    alone()
    if not shutil.which("mpirun"):
        pytest.skip("it needs mpirun")


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_same_weights(*folders):
    first, second = (tf.train.load_checkpoint(str(folder)) for folder in folders)
    for name in first.get_variable_to_shape_map():
        np.testing.assert_allclose(first.get_tensor(name), second.get_tensor(name), atol=1e-5)


@needs("mpi")
def test_a_job_resumes_after_a_rank_is_killed_and_matches_one_process(network, tmp_path):
    noting_its_id = "sh", "-c", f'echo $$ >{tmp_path}/rank$PMIX_RANK; exec "$@"', "sh"
    endless = *EXAMPLE, tmp_path / "two", "--steps=10000000", "--save-every=1"
    with subprocess.Popen([*TWO_RANKS, *noting_its_id, *endless], stdout=subprocess.PIPE) as job:
        try:
            assert job.stdout.readline().startswith(b"step 1:")
            os.kill(int((tmp_path / "rank1").read_text()), signal.SIGKILL)
            job.communicate(timeout=PATIENCE)
            assert job.returncode != 0
        finally:
            job.terminate()
    reached = int(tf.train.latest_checkpoint(str(tmp_path / "two")).rsplit("-", 1)[1])
    steps = f"--steps={reached + 10}"
    resumed = output_of(*TWO_RANKS, *EXAMPLE, tmp_path / "two", steps, "--save-every=1")
    assert resumed.startswith(f"step {reached + 1}:")
    output_of(*EXAMPLE, tmp_path / "one", steps)
    assert_same_weights(tmp_path / "one", tmp_path / "two")


@needs("mpi")
def test_buckets_sparse_gradients_and_ranks_that_disagree(network):
    script = """
import pytest, tailrace.v1 as tf
from tailrace import cluster
rank = cluster.rank()
values = [tf.constant(rank + 1, dtype, [2]) for dtype in (tf.float32, tf.half, *[tf.float32] * 2)]
means = cluster.average([*values, None], bucket_bytes=16)
assert means.pop() is None and means[0].op is means[2].op is not means[3].op
table = tf.Variable([10.0 * rank] * 3)
loss = tf.reduce_sum(tf.gather(table, [[0], [0, 2]][rank]))
step = cluster.DistributedOptimizer(tf.train.GradientDescentOptimizer(1)).minimize(loss)
uneven = cluster.average([tf.zeros([rank + 1])])
with tf.train.MonitoredSession(hooks=[cluster.BroadcastHook()]) as session:
    assert [each.tolist() for each in session.run(means)] == [[1.5, 1.5]] * 4
    session.run(step)
    assert session.run(table).tolist() == [-1, 0, -0.5]
    with pytest.raises(tf.errors.FailedPreconditionError, match="out of step"):
        session.run(uneven)
print(cluster.size())
"""
    assert output_of(*TWO_RANKS, sys.executable, "-c", script).count("2") == 2


PREAMBLE = """
import sys, pytest, tailrace.v1 as tf
from tailrace import cluster
rank = cluster.rank()
optimizer = cluster.DistributedOptimizer(tf.train.GradientDescentOptimizer(1), bucket_bytes=8)
"""


def run_on_two_ranks(script, *arguments):
    program = f"{PREAMBLE}{script}print('finished')"
    assert output_of(*TWO_RANKS, sys.executable, "-c", program, *arguments).count("finished") == 2


@needs("mpi")
def test_what_one_rank_builds_or_fetches_besides_changes_no_result(network):
    run_on_two_ranks("""
for pick in (tf.identity, lambda variable: tf.gather(variable, [0, 1])):
    a, b = tf.Variable([1.0 + rank] * 2), tf.Variable([2.0 + rank] * 2)
    x = tf.placeholder(tf.float32, [])
    pairs = optimizer.compute_gradients(tf.reduce_sum(pick(a) * x + 100 * pick(b) * x), [a, b])
    norms = [tf.norm(gradient) for gradient, _ in pairs] if rank == 0 else []
    step, spread = optimizer.apply_gradients(pairs), cluster.broadcast([a, b])
    last_to_spread = spread.control_inputs[-1:] if rank == 0 else []
    with tf.Session() as session:
        for fetches in ([step, norms], [norms, step], [norms[::-1], step]):
            session.run([a.initializer, b.initializer])
            session.run([last_to_spread, spread])
            session.run(fetches, {x: 2 * rank})
            assert [each.tolist() for each in session.run([a, b])] == [[0, 0], [-98, -98]]

alike = [cluster.average([tf.constant(value)]) for value in (1.0, 2.0)]
with tf.Session() as session, pytest.raises(tf.errors.FailedPreconditionError, match="out of step"):
    session.run(alike[rank])
""")


@needs("mpi")
def test_a_rank_that_exits_early_fails_the_others(network):
    run_on_two_ranks("""
mean = cluster.average([tf.constant(2.0 * rank)])
with tf.Session() as session:
    assert session.run(mean) == [1]
    for _ in range(2 * rank):
        with pytest.raises(tf.errors.FailedPreconditionError, match="another has exited"):
            session.run(mean)
""")


@needs("mpi")
def test_monitored_sessions_resume_with_every_rank_as_chief(network, tmp_path):
    script = """
w = tf.Variable(10.0 * rank)
step = optimizer.minimize(w * (2 * rank), tf.train.get_or_create_global_step())
hooks = [cluster.BroadcastHook(), tf.train.StopAtStepHook(num_steps=2)]
folder = sys.argv[1] if rank == 0 else None
with tf.train.MonitoredTrainingSession(checkpoint_dir=folder, hooks=hooks) as session:
    while not session.should_stop():
        session.run(step)
"""
    for weight in (-2, -4):
        run_on_two_ranks(script, tmp_path)
        assert tf.train.load_variable(str(tmp_path), "Variable") == weight


@needs("mpi")
def test_the_cpp_example_gives_the_same_line_on_two_ranks(network):
    program = COMMAND.parent / "train_cluster"
    one, two = (np.float64(output_of(*how, program).split()) for how in ((), TWO_RANKS))
    np.testing.assert_allclose(two, one, atol=1e-4)
    np.testing.assert_allclose(one, [3, 2], atol=0.6)


@pytest.mark.parametrize("name", ["fashion.pb", "saved"])
def test_a_pickled_model_needs_none_of_its_files(tmp_path, name):
    (folder := tmp_path / "files").mkdir()
    shutil.copy(ROOT / "examples/demo/fashion.pb", folder)
    tailrace.load(folder / "fashion.pb").save(folder / "saved")
    model = tailrace.load(folder / name, limits={"memory_bytes": 20_000_000})
    image = np.random.default_rng(0).random((2, 28, 28, 1))
    pickled = pickle.dumps(model)
    shutil.rmtree(folder)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    np.testing.assert_array_equal(copy(image)["probabilities"], model(image)["probabilities"])
    with pytest.raises(tailrace.errors.ResourceExhaustedError):
        copy(np.zeros((20_000, 28, 28, 1), np.float32))


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="it needs Ray")
def test_the_ray_example_gives_what_one_process_does(tmp_path, monkeypatch):
    # Without this file Ray asks the clouds' metadata services where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Its own address is 127.0.0.1.
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2}')
    images = np.random.default_rng(0).random((50, 28, 28, 1), np.float32) * 255
    np.save(tmp_path / "images.npy", images)
    model = ROOT / "examples/demo/fashion.pb"
    example = sys.executable, ROOT / "examples/python/ray_inference.py", model
    output_of(*alone(), *example, tmp_path / "images.npy", tmp_path / "scores.npz", "--batch=8")
    scores = np.load(tmp_path / "scores.npz")["probabilities"]
    np.testing.assert_allclose(scores, tailrace.load(model)(images)["probabilities"], atol=1e-5)
