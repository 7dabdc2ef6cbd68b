from typing import Any

from django.db import migrations


def mark_as_uncounted(apps: Any, schema_editor: Any) -> None:
    for agent in apps.get_model("core", "Agent").objects.exclude(people=None):
        upkeep = apps.get_model("memory", "Upkeep").objects
        upkeep.update_or_create(agent=agent, defaults={"stored_secrets": None})


class Migration(migrations.Migration):
    dependencies = [("memory", "0010_clients")]
    operations = [migrations.RunPython(mark_as_uncounted, migrations.RunPython.noop)]
