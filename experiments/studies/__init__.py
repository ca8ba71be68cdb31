"""The parts of `plus.py` and `fairness.py`, and the store that other scripts share with them."""
