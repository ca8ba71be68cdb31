"""Trains, uses and checks essay scorers.

skipflow run      trains a model by cross-validation
skipflow score    scores essays with a trained model
skipflow report   judges a scorer against human scores
skipflow serve    scores essays in a browser, or over HTTP

Each is the same as python -m skipflow_tf.COMMAND, and lists its flags with --help.
"""

import runpy
import sys

import skipflow_tf

COMMANDS = ("run", "score", "report", "serve")


def main() -> None:
    command = sys.argv.pop(1) if sys.argv[1:] else "--help"
    if command in COMMANDS:
        runpy.run_module(f"skipflow_tf.{command}", run_name="__main__", alter_sys=True)
    elif command in ("--help", "-h", "--version"):
        print(skipflow_tf.__version__ if command == "--version" else __doc__.strip())
    else:
        sys.exit(f"error: There is no command {command!r}. Choose from {', '.join(COMMANDS)}.")


if __name__ == "__main__":
    main()
