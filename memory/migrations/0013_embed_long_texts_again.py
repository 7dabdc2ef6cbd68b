from typing import Any

from django.db import migrations
from django.db.models.functions import Length


def mark_as_stale(apps: Any, schema_editor: Any) -> None:
    """A long text had one vector, and now gets one for each passage."""
    for name in ("Memory", "Message"):
        rows = apps.get_model("memory", name).objects.annotate(length=Length("text"))
        rows.filter(length__gt=900).update(embedded_with="", vector=None)
    apps.get_model("memory", "IndexState").objects.update(embedded_with="")


class Migration(migrations.Migration):
    dependencies = [("memory", "0012_passages")]
    operations = [migrations.RunPython(mark_as_stale, migrations.RunPython.noop)]
