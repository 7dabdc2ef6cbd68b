import json
import stat
import zipfile
from pathlib import Path

import pytest

from tests.support import formats
from tests.support.exports import folder_of, many_chats, zipped
from tests.support.site import Site

TEXTS = "SELECT id, text, state FROM memory_memory ORDER BY id"


def fill(site):
    brought = {"conversations.json": many_chats(3), "SOUL.md": formats.SOUL}
    site.json("import", folder_of(site.folder / "brought", brought))


def altered(path, **changes):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(parts["manifest.json"])
    manifest["migrations"] += changes.pop("migrations", [])
    return zipped(path.with_name("altered.zip"), parts | {"manifest.json": manifest} | changes)


@pytest.mark.slow
@pytest.mark.suite_database
def test_a_running_site_is_backed_up_and_a_stopped_one_restored(site):
    fill(site)
    site.start()
    site.signed_in_client().thing.close()
    before, path = site.query(TEXTS), Path(site.json("backup", site.folder / "site.bak")["file"])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "Stop the server" in site.run("restore", path).stderr
    site.stop()
    site.json("import", folder_of(site.folder / "later", {"notes.md": "- Added later"}))
    (soul := site.data / "agents/default/SOUL.md").write_text("Changed later.")
    now = site.query(TEXTS)

    (cut := site.folder / "cut.zip").write_bytes(path.read_bytes()[:-200])
    for bad, message in [
        (lambda: cut, "damaged, cut off"),
        (lambda: altered(path, migrations=[["memory", "0999_later"]]), "newer Soulsite"),
        (lambda: altered(path, **{"agents/../../escaped": "x"}), "damaged"),
        (lambda: altered(path, **{"tables/memory_chat.jsonl": ""}), "damaged"),
    ]:
        assert message in site.run("restore", bad()).stderr
    assert (site.query(TEXTS), list(site.folder.rglob("escaped"))) == (now, [])

    replaced = site.json("restore", path)["replaced"]
    assert (site.query(TEXTS), soul.read_text()) == (before, formats.SOUL)
    site.start()
    with site.signed_in_client() as client:
        assert "pottery" in client.get("/agents/default/memory/").text
    site.stop()
    site.json("restore", replaced)
    assert site.query(TEXTS) == now


@pytest.mark.suite_database
def test_an_upgrade_is_backed_up_first_and_newer_data_is_refused(new_site):
    site = new_site
    site.forks = Site.forks
    site.json("status")
    site.json("token", "kept")
    assert site.run("migrate", "transfer", "zero").returncode == 0
    site.json("status")
    _, before_upgrade = sorted((site.data / "backups").glob("*before-upgrade.zip"))
    site.json("restore", before_upgrade)
    assert site.query("SELECT name FROM core_token") == [("kept",)]
    assert site.query("SELECT * FROM transfer_made") == []

    site.query(
        "INSERT INTO django_migrations (app, name, applied) VALUES ('memory', '0999', '2030-01-01')"
    )
    assert "newer Soulsite" in site.run("status").stderr


def test_a_damaged_sqlite_file_is_kept_and_replaced(tmp_path, migrated_site):
    site = migrated_site(tmp_path, database="")
    fill(site)
    before, path = site.query(TEXTS), site.json("backup")["file"]
    (site.data / "soulsite.sqlite3").write_bytes(b"garbage" * 1000)
    kept = Path(site.json("restore", path)["replaced"])
    assert (site.query(TEXTS), (kept / "soulsite.sqlite3").read_bytes()[:7]) == (before, b"garbage")


@pytest.mark.slow
def test_a_site_moves_from_sqlite_to_postgresql_and_back(tmp_path, migrated_site, postgres):
    small, large = (
        migrated_site(tmp_path / "small", database=""),
        Site(tmp_path / "large", database=postgres.dsn),
    )

    def tables(site):
        with zipfile.ZipFile(
            site.json("backup", path := site.folder / "site.zip")["file"]
        ) as archive:
            names = [name for name in archive.namelist() if name.startswith("tables/")]
            return path, {n: list(map(json.loads, archive.read(n).splitlines())) for n in names}

    try:
        small.start("--demo")
        small.signed_in_client().thing.close()
        small.stop()
        path, before = tables(small)
        large.json("restore", path)
        path, after = tables(large)
        assert after == before
        assert len(before["tables/memory_memory.jsonl"]) >= 300
        fill(large)  # New rows get new ids.
        small.json("restore", path)
        assert tables(small)[1] == before
    finally:
        large.close()
        small.close()
