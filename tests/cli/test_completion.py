import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
eval "$(oddrows --completion bash)"
COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=9
$(complete -p oddrows | sed -E 's/.* -F ([^ ]+) .*/\\1/') oddrows
echo "${COMPREPLY[@]}"
"""


@pytest.mark.skipif(not shutil.which("bash") or os.name == "nt", reason="it needs bash")
@pytest.mark.parametrize(
    ("typed", "completed"), [("oddrows ch", "check"), ("oddrows scan a.csv --revi", "--reviewed")]
)
def test_bash_completes_commands_and_options(typed, completed):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-c", SCRIPT, "bash", typed]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.stdout.split() == [completed]
