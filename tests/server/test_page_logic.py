import os
import subprocess
from pathlib import Path

import deno


def test_the_pages_logic_without_a_browser(tmp_path):
    env = os.environ | {"DENO_DIR": str(tmp_path), "DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}
    command = [deno.find_deno_bin(), "test", Path(__file__).with_name("page_test.js")]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
