"""Which project a folder belongs to. The hook ships with a copy of this file."""

import os.path


def project_of(folder: str) -> str:
    """Its git root, else itself. All worktrees of a repository are one project."""
    here = folder if os.path.isabs(folder) else ""
    while here and not os.path.exists(git := os.path.join(here, ".git")):
        here = parent if (parent := os.path.dirname(here)) != here else ""
    if here and os.path.isfile(git) and os.access(git, os.R_OK):
        with open(git, encoding="utf-8", errors="replace") as link:
            main, is_worktree, _ = link.read(4000).partition("/.git/worktrees/")
        if is_worktree:
            return os.path.normpath(os.path.join(here, main.removeprefix("gitdir: ")))
    return here or folder
