"""A large index is saved in the data folder, so that a start need not build it again."""

import pickle
import shutil
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from django.conf import settings
from django.db import connection

from memory.recall.index import Index
from soulsite.core.errors import Refusal
from soulsite.core.storage.private_files import written_whole


def _path(agent_id: int) -> Path:
    return Path(settings.DATA_DIR, "indexes", f"{agent_id}.pickle")


@cache
def _code() -> str:
    """An index that other code has built is not used."""
    app = Path(__file__).parents[1]
    files = sorted(file for name in ("recall", "text") for file in (app / name).glob("*.py"))
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _label(made_for: tuple[object, ...]) -> str:
    return repr((_code(), connection.settings_dict["NAME"], made_for))


def save(agent_id: int, made_for: tuple[object, ...], change: int, index: Index) -> None:
    with suppress(OSError, Refusal):  # Without it, the next start is only slower.
        _path(agent_id).parent.mkdir(0o700, exist_ok=True)
        with written_whole(_path(agent_id)) as file:
            pickle.dump((_label(made_for), change), file)
            pickle.dump(index, file, pickle.HIGHEST_PROTOCOL)


def load(agent_id: int, made_for: tuple[object, ...], latest: int) -> tuple[Index, int] | None:
    """With the last change that it holds."""
    with suppress(OSError, EOFError, pickle.UnpicklingError), _path(agent_id).open("rb") as file:
        label, change = pickle.load(file)
        if label == _label(made_for) and change <= latest:
            return pickle.load(file), change
    drop(agent_id)
    return None


def drop(agent_id: int) -> None:
    _path(agent_id).unlink(missing_ok=True)


def drop_all() -> None:
    shutil.rmtree(_path(0).parent, ignore_errors=True)
