"""Training reads the essays as the scorer's graph will."""

import dataclasses

from skipflow_tf.data.essays import Essays
from skipflow_tf.text.mending import mend


def mended(essays: Essays) -> Essays:
    return dataclasses.replace(essays, texts=tuple(map(mend, essays.texts)))
