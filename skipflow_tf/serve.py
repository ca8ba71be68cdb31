"""Serves a scorer over HTTP, with a page for scoring a class in a browser.

python -m skipflow_tf.serve --model_dir=runs/skipflow_tensor/prompt_8

If the environment variable SKIPFLOW_TOKEN is set, every request must carry that token.
"""

import gc
import logging
import os
import re
import sys

from absl import flags

import skipflow_tf
from skipflow_tf.commands import CLASS_ENCODER_HELP, launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.server.settings import DEFAULT_NAME, Limits, check_token
from skipflow_tf.storage.files import user_path

logger = logging.getLogger("skipflow_tf.serve")

FLAGS = flags.FlagValues()
for name, default, meaning in [
    ("model_dir", None, "The folder that `run` wrote, as for `score`. [the built-in scorer]"),
    ("host", "127.0.0.1", "The address to listen on. Any but loopback needs SKIPFLOW_TOKEN."),
    ("model_name", DEFAULT_NAME, "The NAME in /v1/models/NAME:predict."),
    ("encoder", None, CLASS_ENCODER_HELP),
    ("export", None, "Writes the scorer to this folder for TensorFlow Serving, and exits."),
]:
    flags.DEFINE_string(name, default, meaning, flag_values=FLAGS)
flags.DEFINE_bool("overwrite", False, "Lets --export replace its config files.", flag_values=FLAGS)
flags.DEFINE_integer("port", 8501, "0 takes any free one.", 0, 65535, flag_values=FLAGS)
for name, most, meaning in [
    ("max_essays", Limits.essays, "The most essays in one request."),
    ("max_megabytes", Limits.megabytes, "The largest upload."),
    ("max_queue", Limits.queue, "The most requests that may be in progress at once."),
]:
    flags.DEFINE_integer(name, most, meaning, lower_bound=1, flag_values=FLAGS)


def main() -> None:
    if not re.fullmatch(r"\w[\w.-]*", FLAGS.model_name, re.ASCII):
        raise SkipFlowError("--model_name may hold only letters, digits, _, - and a dot.")
    if FLAGS.export:
        _export()
    else:
        _serve()


def _export() -> None:
    from skipflow_tf.serving.export import export

    scorer = skipflow_tf.load(FLAGS.model_dir)
    for path in export(scorer, user_path(FLAGS.export), FLAGS.model_name, FLAGS.overwrite):
        logger.info(f"Wrote {path}.")


def _serve() -> None:
    token = os.environ.get("SKIPFLOW_TOKEN") or None
    check_token(FLAGS.host, token)
    # oneDNN keeps a kernel for each shape of batch, and a server keeps meeting new shapes.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

    from skipflow_tf.server.app import create_app
    from skipflow_tf.server.listening import bound_socket, server_for, url_of

    with bound_socket(FLAGS.host, FLAGS.port) as listener:  # First, so that it fails quickly.
        scorer = skipflow_tf.load(FLAGS.model_dir)
        if FLAGS.encoder and not scorer.needs_batch:
            raise SkipFlowError("--encoder is for the built-in scorer, or one across prompts.")
        if scorer.synthetic:
            logger.warning("warning: this model learnt from the synthetic sample, not real essays.")
        limits = Limits(FLAGS.max_essays, FLAGS.max_megabytes, FLAGS.max_queue)
        server = server_for(create_app(scorer, FLAGS.model_name, token, limits, FLAGS.encoder))
        gc.freeze()  # Or each full collection stops every request, to look through TensorFlow.
        sys.setswitchinterval(0.001)  # A small request takes the lock from a large one sooner.
        logger.info(f"Open {url_of(listener)} in a browser. Ctrl+C stops the server.")
        server.run([listener])


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
