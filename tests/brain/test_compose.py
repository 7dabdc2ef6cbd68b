import tempfile
from pathlib import Path

import pytest
from django.core.management import CommandError
from hypothesis import example, given, settings
from hypothesis import strategies as st

from brain.compose import MAX_FILE_BYTES, TRUNCATED, compose_soul
from brain.documents.names import BOOTSTRAP_ORDER
from tests.brain.conftest import put
from tests.support.factories import command
from tests.support.reference import toolnexus_compose_soul as reference

small = st.text("ab #-\n\r\t\x0c\x1c\xa0é漢\u2028\U0001f600", max_size=40).map(str.encode)
# The cap falls in turn before, inside and after each of the last characters.
near_the_cap = st.builds(
    lambda short, tail: b"x" * (MAX_FILE_BYTES - short) + tail, st.integers(0, 12), small
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from([*BOOTSTRAP_ORDER, "NOTES.md"]), small | near_the_cap))
@example({})
@example({"SOUL.md": b""})
@example({"SOUL.md": b"x" * MAX_FILE_BYTES})
@example({"SOUL.md": b"x" * (MAX_FILE_BYTES + 1)})
@example({"SOUL.md": b"x" * (MAX_FILE_BYTES - 2) + "\U0001f600".encode()})
def test_composing_equals_toolnexus(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            put(Path(folder, name), content)
        is_equal = compose_soul(folder) == tuple(reference(folder))
    assert is_equal  # Not compared in the assertion, which would print megabytes.


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_what_toolnexus_garbles_or_raises_on_reads_as_a_clean_file(tmp_path, encoding):
    put(tmp_path / "SOUL.md", " I like a café.\n".encode(encoding))
    (tmp_path / "USER.md").mkdir()
    assert command("compose", tmp_path) == {
        "soul": "## SOUL.md\n\nI like a café.",
        "found": ["SOUL.md"],
    }


@pytest.mark.parametrize("over", [0, 1])
def test_the_cap_counts_the_clean_text_and_leaves_the_file_alone(tmp_path, over):
    content = ("x" * (MAX_FILE_BYTES + over)).encode("utf-16")
    path = put(tmp_path / "MEMORY.md", content)
    assert compose_soul(tmp_path)[0].endswith(TRUNCATED) == bool(over)
    assert path.stat().st_size == len(content)


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(CommandError, match="no folder at"):
        command("compose", tmp_path / "missing")
