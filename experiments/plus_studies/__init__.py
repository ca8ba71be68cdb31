"""The parts of `experiments/plus.py`."""
