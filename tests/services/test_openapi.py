import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.suite_database
def test_schemathesis_finds_no_server_error_and_no_reply_off_the_document(connected, tmp_path):
    (pk,) = connected.api("memories", {"memories": [{"text": "Tamsin keeps bees."}]})["ids"]
    # Without these, nearly every request would end at "no such agent".
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.agent" = "{connected.name}"\n"path.memory_id" = {pk}\n'
    )
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{connected.site.url}/api/v1/openapi.json",
    ]
    command += [
        "--header",
        f"Authorization: Bearer {connected.site.token}",
        "--seed",
        "1",
        "--max-examples",
        "15",
    ]
    command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "fuzzing"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-4000:]
    assert connected.api("status")["messages"] + connected.api("status")["chats"] > 1
