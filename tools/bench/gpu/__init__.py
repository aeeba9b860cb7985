"""The GPU's benchmark. It needs the Python package and PyTorch, and no TensorFlow or network."""

import os

os.environ["BENCH_V1_MODULE"] = "tailrace.v1"
