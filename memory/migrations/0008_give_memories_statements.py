import sys
from datetime import UTC, datetime, time
from typing import Any

from django.db import migrations
from django.db.models import Q

from memory.markers import of_wording
from memory.migrations._beliefs import BATCH, convert


def convert_memories(apps: Any, schema_editor: Any) -> None:
    memories = apps.get_model("memory", "Memory").objects.all()
    total = memories.count()

    def report(done: int) -> None:
        if total > BATCH and (done % (5 * BATCH) == 0 or done == total):
            sys.stderr.write(f"Upgrading memories: {done:,} of {total:,}\n")

    convert(apps, memories, report)


def convert_notes(apps: Any, schema_editor: Any) -> None:
    for note in apps.get_model("memory", "Note").objects.order_by("pk").iterator():
        is_withdrawn = note.messages.filter(Q(is_current=False) | ~Q(withheld="")).exists()
        action, state = "", "active"
        if note.state == "dismissed":
            action, state = "forget", "forgotten"
        elif note.state == "replaced" or is_withdrawn:
            action, state = "replace", "withdrawn"
        messages = list(note.messages.order_by("pk").values_list("pk", flat=True))
        statement = apps.get_model("memory", "Statement").objects.create(
            person_id=note.person_id,
            kind="circumstance",
            text=note.text,
            digest=of_wording(note.text.partition(": “")[2] or note.text),
            valid_from=min(datetime.combine(note.first_day, time.max, UTC), note.created_at),
            first_day=note.first_day,
            last_day=note.last_day,
            priority=note.priority,
            confidence=note.confidence,
            author="rules" if messages else "outside",
            created_at=note.created_at,
            state=state,
        )
        for place, pk in enumerate(messages):
            statement.evidence.create(message_id=pk, is_repeat=place > 0)
        if action:
            statement.decisions.create(
                person_id=note.person_id, action=action, actor="the upgrade", actor_kind="job"
            )


class Migration(migrations.Migration):
    dependencies = [("memory", "0007_beliefs")]
    operations = [migrations.RunPython(convert_memories), migrations.RunPython(convert_notes)]
