from typing import Any

from django.db import migrations


def drop_graphs(apps: Any, schema_editor: Any) -> None:
    apps.get_model("jobs", "Job").objects.filter(kind="graph").delete()
    if schema_editor.connection.vendor == "postgresql":
        with schema_editor.connection.cursor() as cursor:
            cursor.execute(
                "SELECT indexname FROM pg_indexes WHERE tablename = 'memory_pgvector' "
                "AND schemaname = current_schema() AND indexdef LIKE '%USING hnsw%'"
            )
            for (name,) in cursor.fetchall():
                cursor.execute(f"DROP INDEX {schema_editor.quote_name(name)}")


class Migration(migrations.Migration):
    dependencies = [("memory", "0005_imports"), ("jobs", "0003_operations")]
    operations = [migrations.RunPython(drop_graphs, migrations.RunPython.noop)]
