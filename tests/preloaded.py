"""What `warm_start` forks from. That is safe until the first op runs, and nothing here runs one."""

import gc
import importlib

from skipflow_tf.text import danger, english

MODULES = """
skipflow_tf.api skipflow_tf.models.plus.fold skipflow_tf.models.ease.features keras nltk fastapi
uvicorn openpyxl matplotlib.figure sklearn.linear_model sklearn.svm sklearn.feature_extraction.text
"""

gc.disable()
for name in MODULES.split():
    importlib.import_module(name)
english.frequencies(), danger.states_danger("Its rules are compiled at first use.")
gc.freeze()  # Or each process's first collection would copy every page.
gc.enable()
