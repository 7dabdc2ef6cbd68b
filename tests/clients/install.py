"""Installs the real programs, at the versions in the manual.

Run with: python -m tests.clients.install
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("TEST_CLIENTS_DIR") or Path(sys.prefix, "clients"))
FROM_NPM = ("openclaw@2026.9.6", "@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3")
HERMES = "hermes-agent[mcp]==0.19.0"
NODE = (24, 16)


def search_path():
    own = (FOLDER / "node/bin", FOLDER / "npm/node_modules/.bin", FOLDER / "hermes/bin")
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    return os.pathsep.join(map(str, (*own, node, "/usr/bin", "/bin")))


def has_node():
    node = shutil.which("node", path=search_path())
    version = subprocess.check_output([node, "--version"], text=True) if node else "v0"
    return tuple(map(int, version[1:].split("."))) >= NODE


def main():
    done, wanted = FOLDER / "installed", " ".join([*FROM_NPM, HERMES])
    if done.exists() and done.read_text() == wanted:
        return
    if not has_node():
        if not shutil.which("micromamba"):
            sys.exit("OpenClaw needs Node 24.16 or newer. Install that, or micromamba.")
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", FOLDER / "node", "nodejs>=24.16,<25"], check=True)
    for command in (
        ["npm", "install", "--prefix", FOLDER / "npm", "--no-audit", "--no-fund", *FROM_NPM],
        [sys.executable, "-m", "venv", FOLDER / "hermes"],
        [FOLDER / "hermes/bin/pip", "install", "--quiet", HERMES],
    ):
        subprocess.run(command, check=True, env=os.environ | {"PATH": search_path()})
    done.write_text(wanted)


if __name__ == "__main__":
    main()
