import uuid
from datetime import date
from urllib.parse import urlsplit

import psycopg
import pytest
from django.conf import settings
from django.core.management import CommandError

from memory.beliefs import changes
from memory.models import Memory, Message, ProfileVersion, Statement
from soulsite.jobs.models import Job
from tests.support import synth
from tests.support.factories import OWNER, command, remembered, said


def check_everything_came(api):
    stamped, raw, *_ = Memory.objects.filter(tier="cell").order_by("pk")
    assert (stamped.distilled_at.date(), stamped.event_at.date()) == (
        date(2025, 4, 1),
        date(2025, 3, 3),
    )
    assert (stamped.facts, stamped.emotion) == (["Mara|plays|cello"], "joy")
    assert stamped.foresight == [{"text": "A recital", "until": "2025-04-10"}]
    assert (raw.text, raw.distilled_at, raw.emotion) == (synth.RAW, None, "")
    assert ProfileVersion.objects.get().text == "Plays the cello. Keeps bees."
    assert Statement.objects.get(memory=None).last_day == date(2025, 3, 5)
    assert remembered(tier="diary") == ["We talked about music."]
    assert remembered(tier="long_term") == ["Mara is left-handed."]
    assert said() == ["I keep bees.", "How many?"]
    assert Message.objects.get(role="assistant").chat == raw.chat
    status = api("status")
    assert (status["unstamped"], status["distillable"]) == (3, 2)


@pytest.mark.parametrize(
    "dump", [synth.as_dump(), synth.as_inserts(time='"timestamp"')], ids=["copy", "old"]
)
def test_a_dump_brings_cells_with_their_stamps_and_all_else(bring, api, dump):
    first = bring(dump, name="x.sql", newline="\r\n")
    assert (first["format"], first["chats"]) == ("synth", 1)
    check_everything_came(api)
    again = bring(dump, name="x.sql")
    assert (again["duplicates"], again["memories"], again["notes"], again["profiles"]) == (
        10,
        0,
        0,
        0,
    )


def test_a_cell_that_synth_has_since_distilled_is_updated_unless_it_was_edited(bring):
    bring(synth.as_dump())
    later = synth.as_dump(raw="Mara keeps bees.", stamp=synth.STAMP)
    assert (bring(later)["updated"], bring(synth.as_dump())["updated"]) == (1, 0)
    changes.edit(
        Memory.objects.get(text="Mara keeps bees.", tier="cell"), "Mara keeps wasps.", OWNER
    )
    assert bring(synth.as_dump(raw="Mara has hives.", stamp=synth.STAMP))["updated"] == 0


def test_a_cut_off_dump_leaves_nothing(bring):
    with pytest.raises(CommandError, match="cut off"):
        bring(synth.as_dump()[:-30])
    assert not Memory.objects.exists()


@pytest.fixture
def synth_dsn(postgres):
    """A database with SyntH's tables, and a user who can only read them."""
    admin = postgres.dsn
    name, address = f"synth{uuid.uuid4().hex}", urlsplit(admin)
    with psycopg.connect(admin, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        server.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'hunter2'")
        with psycopg.connect(address._replace(path=name).geturl()) as database:
            database.execute(synth.as_inserts().encode())
            database.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
        yield f"postgresql://{name}:hunter2@{address.hostname}:{address.port}/{name}"
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")
        server.execute(f"DROP ROLE {name}")


def test_a_live_database_is_read_and_then_redistilled(transactional_db, api, synth_dsn):
    command("import", synth_dsn)
    check_everything_came(api)
    counters = command("redistil")["counters"]
    assert (counters["total"], counters["rewritten"], counters["skipped_unusable"]) == (3, 2, 1)
    assert "hunter2" not in str(list(Job.objects.values()))
    assert not list(settings.FILE_UPLOAD_TEMP_DIR.iterdir())
    with pytest.raises(CommandError, match="does not exist") as refusal:
        command("import", f"{synth_dsn}x")
    assert "hunter2" not in str(refusal.value)
