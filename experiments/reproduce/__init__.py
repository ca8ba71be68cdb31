"""The paper's tables and figures, and the generator of the docs' tables. Start at `__main__`.

Imports within this folder are relative, since it has two names: `experiments.reproduce` for the
shell scripts, and `reproduce` for the Python scripts beside it.
"""
