"""Writes the small models that the tests load. Needs tensorflow-cpu."""

import shutil
import tempfile
from pathlib import Path

import tensorflow as tf

HERE = Path(__file__).parent
v1 = tf.compat.v1
SCALAR = tf.TensorSpec((), tf.float32)


class Programs(tf.Module):
    def __init__(self, vocabulary):
        self.total = tf.Variable(10.0)
        initializer = tf.lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1)
        self.table = tf.lookup.StaticHashTable(initializer, -1)

    @tf.function(input_signature=[SCALAR])
    def collatz_steps(self, x):
        steps = 0.0
        while x > 1:
            x = x / 2 if x % 2 == 0 else 3 * x + 1
            steps += 1
        return steps

    @tf.function(input_signature=[SCALAR])
    def add(self, x):
        self.total.assign_add(x)

    @tf.function(input_signature=[SCALAR])
    def effects_in_order(self, x):
        before = self.total.read_value()
        for i in tf.range(x):
            if i > 0:
                self.add(i)
        self.total.assign(self.total * 2)
        return {"before": before, "after": self.total.read_value()}

    @tf.function(input_signature=[SCALAR])
    def choose(self, x):
        pure = tf.switch_case(tf.cast(x, tf.int32), [lambda: x - 1, lambda: x * 10, lambda: -x])
        return tf.switch_case(tf.cast(x, tf.int32), [lambda: pure, lambda: pure + self.total])

    @tf.function(input_signature=[SCALAR])
    def squares(self, x):
        items = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=())
        for i in tf.range(x):
            if i % 2 == 0:
                items = items.write(items.size(), i * i)
        return items.stack()

    @tf.function(input_signature=[tf.TensorSpec((None,), tf.string)])
    def look_up(self, words):
        return {"ids": self.table.lookup(words)}


def write_saved_model():
    with tempfile.TemporaryDirectory() as folder:
        vocabulary = Path(folder, "words.txt")
        vocabulary.write_text("zero\none\ntwo\n")
        programs = Programs(str(vocabulary))
        names = ["collatz_steps", "effects_in_order", "choose", "squares", "look_up"]
        shutil.rmtree(HERE / "programs", ignore_errors=True)
        tf.saved_model.save(programs, HERE / "programs", {n: getattr(programs, n) for n in names})
        (HERE / "programs/fingerprint.pb").unlink()


def write_meta_graph():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, (None, 2), "x")
        weights = v1.get_variable("w", initializer=[[1.0], [2.0]], use_resource=False)
        tf.add(x @ weights, v1.get_variable("b", initializer=0.5), "y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(HERE / "linear"), write_state=False)


def write_optimizer_steps():
    train = v1.train
    optimizers = {
        "sgd": train.GradientDescentOptimizer(0.01),
        "momentum": train.MomentumOptimizer(0.01, 0.9, use_nesterov=True),
        "adagrad": train.AdagradOptimizer(0.1),
        "adadelta": train.AdadeltaOptimizer(0.1),
        "rms_prop": train.RMSPropOptimizer(0.1, momentum=0.5),
        "centered": train.RMSPropOptimizer(0.1, centered=True),
        "adam": train.AdamOptimizer(0.1),
        "ftrl": train.FtrlOptimizer(0.1, -0.5, 0.1, 0.1, 0.2),
    }
    for name, optimizer in optimizers.items():
        with tf.Graph().as_default(), v1.Session() as session:
            dense = v1.Variable([1.0, -2.0], name="dense")
            rows = tf.gather(v1.Variable([1.0, 2.0, 3.0], name="sparse"), [2, 0, 2])
            loss = tf.reduce_sum(rows * rows) * tf.nn.l2_loss(dense)
            step = optimizer.minimize(loss, train.get_or_create_global_step())
            session.run(v1.global_variables_initializer())
            for _ in range(3):
                session.run(step)
            prefix = str(HERE / "optimizers" / name)
            train.Saver().save(session, prefix, write_meta_graph=False, write_state=False)


if __name__ == "__main__":
    write_optimizer_steps()
    write_saved_model()
    write_meta_graph()
