import pytest

import tailrace.v1 as tf


@pytest.fixture(autouse=True)
def fresh_graph():
    tf.disable_v2_behavior()
    tf.reset_default_graph()


@pytest.fixture
def sess():
    with tf.Session() as session:
        yield session
