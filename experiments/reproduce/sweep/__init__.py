"""Many cells, each one model on one prompt and fold: a plan, a ledger of those done, a runner."""

import logging

# Commands show the messages of the package's loggers, and of no others.
logger = logging.getLogger("skipflow_tf.experiments")
