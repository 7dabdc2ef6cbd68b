"""Daily backups, how long they stay, and Erase's offer to delete those that hold a text."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from soulsite.core.storage import backups
from soulsite.jobs import foreground
from soulsite.jobs.kinds import Wait
from soulsite.jobs.models import Job
from soulsite.transfer.backup import daily
from tests.support.factories import cell, command

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _lasting(settings):
    settings.REPOSITORY_BACKEND = "sqlite"


def next_day():
    Job.objects.update(created_at=datetime(2020, 1, 1, tzinfo=UTC))
    daily.start_if_due()
    foreground.run_here(daily.latest_job)
    assert daily.latest_job().state == "done"
    return len(backups.known())


def test_only_a_day_with_a_change_gets_a_backup(agent):
    assert [next_day(), next_day()] == [1, 1]
    cell(agent, "I keep bees.")
    assert next_day() == 2
    agent.home.mkdir(parents=True)
    (agent.home / "note.md").write_text("Only a file changed.")
    assert next_day() == 3
    daily.start_if_due()
    assert daily.latest_job().state == "done"


def test_only_daily_backups_are_deleted(agent):
    daily.KEPT_DAILY.set(1)
    daily.KEPT_WEEKLY.set(0)
    own = [command("backup")["file"], command("backup", backups.folder() / "my-daily.zip")["file"]]
    for text in ("I keep bees.", "I row.", "I knit."):
        cell(agent, text)
        assert next_day() == 3
    assert all(Path(path).exists() for path in own)


def test_seven_daily_and_four_weekly_ones_stay():
    kept, first = [], datetime(2024, 1, 1, tzinfo=UTC)  # A Monday.
    for day in range(70):
        kept.insert(0, backups.Backup(Path(), first + timedelta(day), day))
        gone = daily.expired(kept, daily.KEPT_DAILY.default, daily.KEPT_WEEKLY.default)
        kept = [backup for backup in kept if backup not in gone]
    assert [backup.number for backup in kept] == [*range(69, 62, -1), 56, 49, 42, 35]


def test_none_is_made_when_they_are_off(agent):
    daily.KEPT_DAILY.set(0)
    daily.start_if_due()
    assert daily.latest_job() is None


def test_it_waits_while_the_disk_is_short_of_room(agent, monkeypatch):
    monkeypatch.setattr(daily, "SPARE_BYTES", 2**60)
    with pytest.raises(Wait, match="free on the disk"):
        daily.DailyBackup().work(None)
    assert backups.known() == []


def test_erase_deletes_only_ticked_backups_that_hold_the_text(agent, owner):
    command("backup")
    memory = cell(agent, "I owe Odo money.")
    command("backup"), command("backup")
    later, holding, before = backups.known()
    url = f"/agents/default/memory/{memory.pk}/erase/"
    assert owner.get(url).context["backups"] == [later, holding]
    owner.post(url, {"word": "erase", "backup": [holding.number, before.number]})
    assert backups.known() == [later, before]
    job = agent.jobs.get(kind="scrub")
    owner.post(f"/agents/default/memory/erased/{job.pk}/backups/", {"backup": later.number})
    assert backups.known() == [before]


def test_a_backup_from_before_an_import_is_not_said_to_hold_its_text(agent, owner, tmp_path):
    cell(agent, "I owe Odo money.")
    command("export", path := tmp_path / "export.zip")
    command("backup")
    command("agent", "copy")
    command("import", path, "--agent", "copy")
    chat = Job.objects.get(kind="import").agent.chats.get()
    assert owner.get(f"/agents/copy/memory/chats/{chat.pk}/erase/").context["backups"] == []
