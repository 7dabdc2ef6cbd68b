"""Commands reach the site's own database, and /healthz follows whether it can be written."""

import resource
import sys
from contextlib import closing

import httpx2
import pytest
from django.db import OperationalError, connection

from soulsite.core.config import environment
from soulsite.core.storage.sqlite.base import DatabaseWrapper
from tests.support.site import Site, wait_for


def health(site):
    return httpx2.get(f"{site.url}/healthz", trust_env=False, timeout=60).status_code


def test_without_the_address_of_postgresql_every_command_refuses(tmp_path, migrated_site, postgres):
    without = {"SOUL_POSTGRES_DSN": ""}
    with closing(migrated_site(tmp_path, postgres.dsn)) as site:
        path = site.json("backup")["file"]
        for line in (
            "backup",
            "doctor",
            "mcp",
            "start",
            "migrate",
            f"import {path}",
            f"restore {path}",
        ):
            result = site.run(*line.split(), env=without)
            assert (result.returncode, "uses PostgreSQL" in result.stderr + result.stdout) == (
                1,
                True,
            )
        assert not (site.data / "soulsite.sqlite3").exists()
        assert site.run("compose", tmp_path, env=without).returncode == 0
        meant = without | {"SOUL_REPOSITORY_BACKEND": "sqlite"}
        assert site.run("status", env=meant).returncode == 0


def test_an_empty_database_does_not_pass_for_the_site(tmp_path, migrated_site, postgres):
    site = migrated_site(tmp_path / "site", database="")
    with closing(Site(tmp_path / "other", postgres.dsn)) as other:
        stray = {"DATABASE_URL": other.env["SOUL_POSTGRES_DSN"]}
        assert "There is no site in" in site.run("backup", env=stray).stderr
        assert other.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
        site.json("restore", site.json("backup")["file"], env=stray)
        assert site.json("status", env=stray)["agent"] == "default"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process.")
def test_healthz_fails_while_the_disk_takes_nothing(tmp_path, migrated_site):
    with closing(migrated_site(tmp_path, database="")) as site:
        site.start()
        usual = resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        assert [health(site) for _ in range(5)] == [503] * 5
        resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, usual)
        assert [health(site) for _ in range(5)] == [200] * 5


def test_writes_return_once_postgresql_is_writable_again(tmp_path, migrated_site, postgres):
    with closing(migrated_site(tmp_path, postgres.dsn)) as site:
        site.start()
        site._administer(f"ALTER DATABASE {site._database} SET default_transaction_read_only = on")
        site.query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name LIKE 'soulsite %'"
        )
        assert [health(site) for _ in range(5)] == [503] * 5
        site._administer(f"ALTER DATABASE {site._database} RESET default_transaction_read_only")
        wait_for(lambda: [health(site) for _ in range(10)] == [200] * 10)


def test_a_sqlite_connection_that_cannot_write_is_not_used_again(tmp_path, transactional_db):
    """As one is that was opened while the file was read-only."""
    config = connection.settings_dict | environment.database("sqlite", tmp_path)
    database = DatabaseWrapper(config, "other")
    database.cursor().execute("PRAGMA query_only = on")
    with pytest.raises(OperationalError):
        database.cursor().execute("CREATE TABLE written (id)")
    database.close_if_unusable_or_obsolete()  # As at the end of a request.
    database.cursor().execute("CREATE TABLE written (id)")
    assert database.introspection.table_names() == ["written"]
    database.close()
