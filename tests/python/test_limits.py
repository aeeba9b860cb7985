import pytest

import tailrace
import tailrace.v1 as tf


@pytest.fixture(params=["load", "Session", "InteractiveSession"])
def opened(request, tmp_path):
    """Opens one graph through each entry that takes limits, and gives a function that fetches."""
    x = tf.placeholder(tf.float32, [], name="x")
    tf.reduce_sum(tf.fill([1024, 1024], x), name="greedy")
    tf.strings.to_number(tf.read_file(str(tmp_path / "number")), name="nosy")
    tf.negative(x, name="modest")
    (tmp_path / "number").write_text("7")
    path = tf.train.write_graph(tf.get_default_graph(), tmp_path, "model.pb", False)
    sessions = []

    def open_with(**options):
        if request.param == "load":
            model = tailrace.load(path, **options)
            return lambda name: model.run({"x": 1}, name)[name]
        session = getattr(tf, request.param)(**options)
        sessions.append(session)
        return lambda name: session.run(name + ":0", {x: 1})

    yield open_with
    for session in reversed(sessions):
        session.close()


def test_files_can_be_closed(opened):
    assert opened()("nosy") == 7
    fetch = opened(allow_files=False)
    with pytest.raises(tailrace.errors.PermissionDeniedError, match="allows no files"):
        fetch("nosy")
    assert fetch("modest") == -1


def test_each_limit_that_is_given_holds(opened):
    assert opened(limits={"memory_bytes": 9_000_000, "rank": 2})("greedy") == 1024 * 1024
    fetch = opened(limits={"memory_bytes": 1_000_000, "rank": 2})
    with pytest.raises(tailrace.errors.ResourceExhaustedError, match="memory_bytes is 1000000"):
        fetch("greedy")
    assert fetch("modest") == -1
    with pytest.raises(tailrace.errors.InvalidArgumentError, match="the limit rank is 1"):
        opened(limits={"memory_bytes": 9_000_000, "rank": 1})("greedy")


@pytest.mark.parametrize(
    ("limits", "text"),
    [({"ram": 1}, "there are memory_bytes"), ({"rank": 255}, "at most 254"), ({"rank": -1}, "-1")],
)
def test_a_bad_limit_is_refused(opened, limits, text):
    with pytest.raises(tailrace.errors.InvalidArgumentError, match=text):
        opened(limits=limits)
