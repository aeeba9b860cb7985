"""Times Tailrace and TensorFlow side by side. See `tools/bench/run --help`."""
