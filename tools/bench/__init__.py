"""Times Tailrace and other runtimes side by side. See `tools/bench/run --help`."""
