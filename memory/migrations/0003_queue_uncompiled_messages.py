from typing import Any

from django.db import migrations


def queue(apps: Any, schema_editor: Any) -> None:
    """Messages that the API stored have no cells yet. Imported ones all have."""
    apps.get_model("memory", "Message").objects.filter(job=None, uses=None).update(
        uncompiled_from=0
    )


class Migration(migrations.Migration):
    dependencies = [("memory", "0002_pipeline")]
    operations = [migrations.RunPython(queue, migrations.RunPython.noop)]
