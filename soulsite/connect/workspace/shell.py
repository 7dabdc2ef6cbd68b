"""The shell tool. It has the server's own rights, so the owner confirms each command."""

import os
import signal
import subprocess
from contextlib import suppress
from threading import Thread

from soulsite.connect.callers import Caller
from soulsite.connect.models import ShellRun
from soulsite.connect.tools.tool import Tool
from soulsite.connect.workspace import mode
from soulsite.core.errors import Refusal, cause
from soulsite.core.options import Option, number
from soulsite.core.text.encoding import decode, storable
from soulsite.core.text.masking import mask

MAX_OUTPUT_BYTES = 20_000
MAX_COMMAND_CHARS = 4000
# Named one by one, so that no key or database address of Soulsite's can be among them.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "SYSTEMROOT", "COMSPEC", "PATHEXT")

SHELL_SECONDS = Option(
    key="SOUL_SHELL_TIMEOUT_SEC",
    section="connect",
    label="Seconds for a shell command",
    help="In evolution mode. Past it, the command and all that it started are killed.",
    default=60,
    field=number(1, 600),
    per_agent=True,
)


def run_shell(caller: Caller, command: str) -> str:
    """Run a shell command in your home folder. Your owner is asked first, each time."""
    agent = caller.agent
    if not mode.grant_of(agent):
        raise Refusal("Evolution mode is off, so there is no shell.")
    if not 0 < len(command) <= MAX_COMMAND_CHARS or command != storable(command):
        raise Refusal(f"A command is 1 to {MAX_COMMAND_CHARS:,} characters of text.")
    run = agent.shell_runs.create(command=mask(command), confirmed_by=caller.name)
    try:
        run.outcome, output = _execute(command, str(agent.home), SHELL_SECONDS.get(agent))
    except OSError as error:
        run.outcome, output = "It could not start.", cause(error).encode()
    run.output = mask(storable(decode(output)))
    ShellRun.objects.filter(pk=run.pk).update(outcome=run.outcome, output=run.output)
    return f"{run.output}\n{run.outcome}".strip()


def _execute(command: str, home: str, seconds: int) -> tuple[str, bytes]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=home,
        env={**environment, "HOME": home, "TERM": "dumb"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        bufsize=0,
    )
    output = bytearray()
    # On a thread, because something that the command started can hold the pipe open for ever.
    reader = Thread(target=_collect, args=[process, output], daemon=True)
    reader.start()
    try:
        outcome = f"Exit status {process.wait(seconds)}."
    except subprocess.TimeoutExpired:
        outcome = f"Killed after {seconds} s."
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
    process.wait()
    reader.join(1)
    return outcome + " Its output is cut off." * (len(output) > MAX_OUTPUT_BYTES), bytes(
        output[:MAX_OUTPUT_BYTES]
    )


def _collect(process: "subprocess.Popen[bytes]", output: bytearray) -> None:
    assert process.stdout is not None
    with process.stdout:
        while chunk := process.stdout.read(65_536):
            if len(output) <= MAX_OUTPUT_BYTES:
                output += chunk


TOOL = Tool("runShell", run_shell, writes=True)
