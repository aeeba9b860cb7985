"""Trains a small network on any number of ranks, and resumes from its checkpoint.

    mpirun -np 2 python train_cluster.py FOLDER

The ranks share each batch between them, so their number changes the result only by rounding.
"""

import argparse
import time

import numpy as np

import tailrace.v1 as tf
from tailrace import cluster

FEATURES, CLASSES = 256, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="for checkpoints")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--batch", type=int, default=512, help="over all ranks")
    parser.add_argument("--width", type=int, default=512)
    parser.add_argument("--save-every", type=int, default=100)
    parser.add_argument("--threads", type=int, default=1, help="of each rank")
    flags = parser.parse_args()
    rank, size = cluster.rank(), cluster.size()
    if flags.batch % size:
        parser.error(f"{size} ranks cannot share a batch of {flags.batch} equally")

    random = np.random.default_rng(0)
    points = random.standard_normal((16, flags.batch, FEATURES), np.float32)
    classes = (points @ random.standard_normal((FEATURES, CLASSES))).argmax(-1)

    tf.disable_v2_behavior()
    tf.set_random_seed(rank)
    x, y = tf.placeholder(tf.float32, [None, FEATURES]), tf.placeholder(tf.int64, [None])
    hidden = tf.layers.dense(tf.layers.dense(x, flags.width, tf.tanh), flags.width, tf.tanh)
    loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(hidden, CLASSES))
    global_step = tf.train.get_or_create_global_step()
    optimizer = cluster.DistributedOptimizer(tf.train.MomentumOptimizer(0.05, 0.9))
    train = optimizer.minimize(loss, global_step)
    saver = tf.train.Saver()

    config = tf.ConfigProto(intra_op_parallelism_threads=flags.threads)
    with tf.Session(config=config) as session:
        session.run(tf.global_variables_initializer())
        if rank == 0 and (latest := tf.train.latest_checkpoint(flags.folder)):
            saver.restore(session, latest)
        session.run(cluster.broadcast())
        first, start = int(session.run(global_step)), time.perf_counter()
        for step in range(first + 1, flags.steps + 1):
            share = step % len(points), slice(rank, None, size)
            _, value = session.run([train, loss], {x: points[share], y: classes[share]})
            if rank == 0 and (step % flags.save_every == 0 or step == flags.steps):
                each = (time.perf_counter() - start) / (step - first)
                saver.save(session, f"{flags.folder}/model", step)
                print(f"step {step}: loss {value:.4f}, {each * 1e3:.2f} ms a step", flush=True)


if __name__ == "__main__":
    main()
