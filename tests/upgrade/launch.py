"""Runs `soulsite` commands in one process, with its clock moved by TEST_CLOCK_SHIFT seconds.

python launch.py MANAGE COMMAND... [+ COMMAND...]...
"""

import os
import runpy
import sys
import time
from itertools import groupby
from pathlib import Path

import time_machine

if __name__ == "__main__":
    manage, *words = sys.argv[1:]
    sys.path[0] = str(Path(manage).parent)
    if shift := float(os.environ.get("TEST_CLOCK_SHIFT", "0")):
        time_machine.travel(time.time() + shift).start()
    for is_separator, command in groupby(words, lambda word: word == "+"):
        if not is_separator:
            sys.argv = [manage, *command]
            runpy.run_path(manage, run_name="__main__")
