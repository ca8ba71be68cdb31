import contextlib
import os

import pytest

from skipflow_tf import backend

START_UP = """\
WARNING: All log messages before absl::InitializeLog() is called are written to STDERR
I0000 00:00:1798894141.576861   25305 cpu_feature_guard.cc:227] This binary is optimized.
To enable the following instructions: AVX2 FMA, in other operations, rebuild TensorFlow.
2025-03-04 10:11:12.131415: I tensorflow/core/util/port.cc:153] oneDNN custom operations are on.
/lib/google/protobuf/runtime_version.py:98: UserWarning: The gencode is older.
  warnings.warn(
"""
NOTICES = "warning: essays.csv, row 3: left out.\n", "2025-03-04 10:11:12,131 my own log: 7]\n"


@pytest.mark.parametrize("fails", [False, True])
def test_what_others_write_while_tensorflow_starts_is_not_lost(capfd, fails):
    with contextlib.suppress(ImportError), backend._start_up_messages_dropped():
        os.write(2, START_UP.join(NOTICES).encode())
        if fails:
            raise ImportError
    assert capfd.readouterr().err == (START_UP * fails).join(NOTICES)
