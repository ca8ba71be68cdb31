"""The parts of `experiments/plus.py`, and the store that `coherence.py` shares with it."""
