"""The training step, ours against its peers. Run it with `python -m benchmarks.step`."""
