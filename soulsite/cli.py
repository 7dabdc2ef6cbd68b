"""The `soulsite` command."""

import io
import os
import sys

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class

from soulsite import __version__
from soulsite.core.errors import Refusal

# In the order in which a new user meets them.
_FIRST = ("start", "connect", "doctor", "status", "agent", "import", "redistil", "recall", "prompt")


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "soulsite.settings"
    # Before numpy loads. Its threads would spin against the indexing job and each other's requests.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A Windows console may lack most characters.
            stream.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    if arguments[:1] in (["import"], ["export"], ["backup"]) and hasattr(os, "nice"):
        os.nice(10)  # A server beside it has people waiting.
    if arguments[:1] == ["connect"] and any(one.startswith("--token") for one in arguments):
        os.environ["SOUL_REPOSITORY_BACKEND"] = "memory"  # The data is on another machine.
    try:
        if arguments == ["--version"]:
            print(__version__)
        elif arguments in ([], ["--help"], ["-h"], ["help"]):
            print(_help())
        else:
            execute_from_command_line(["soulsite", *arguments])
    except Refusal as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)


def _help() -> str:
    os.environ["SOUL_REPOSITORY_BACKEND"] = "memory"  # Asking for help makes no data folder.
    django.setup()
    commands = get_commands()
    ours = sorted(name for name, app in commands.items() if not app.startswith(("django", "ninja")))
    lines = [
        f"  {name:15}{load_command_class(commands[name], name).help}"
        for name in dict.fromkeys([*_FIRST, *ours])
    ]
    return "\n".join(
        [
            "usage: soulsite COMMAND [options]\n",
            *lines,
            "\n`soulsite COMMAND --help` lists a command's options.",
            "Django's own commands work too: `soulsite help --commands` lists them all.",
        ]
    )
