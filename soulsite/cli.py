"""The `soulsite` command."""

import os
import sys

from django.core.management import execute_from_command_line

from soulsite import __version__
from soulsite.core.errors import Refusal


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "soulsite.settings"
    # Before numpy loads. Its threads would spin against the indexing job and each other's requests.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(__version__)
        return
    try:
        execute_from_command_line(["soulsite", *arguments])
    except Refusal as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)
