import pytest

from tests.support.exports import folder_of
from tests.support.factories import command


@pytest.fixture
def bring(tmp_path, transactional_db):
    """Imports a file with this content, or a folder with these files."""

    def run(content, *options, name="brought.json", encoding="utf-8", newline="\n"):
        path = tmp_path / name
        if isinstance(content, dict):
            folder_of(path := tmp_path / "folder", content)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content, encoding, newline=newline)
        return command("import", path, *options)

    return run
