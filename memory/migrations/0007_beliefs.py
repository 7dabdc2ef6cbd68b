import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_operations"),
        ("memory", "0006_drop_graph_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="basis",
            field=models.CharField(blank=True, db_default="", max_length=32),
        ),
        migrations.AddField(
            model_name="memory",
            name="came_with",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="memory.chat",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="valid_from",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="valid_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="given",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="revision",
            name="basis",
            field=models.CharField(blank=True, db_default="", max_length=32),
        ),
        migrations.AddField(
            model_name="sighting",
            name="message",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memory.message",
            ),
        ),
        migrations.AlterField(
            model_name="revision",
            name="action",
            field=models.CharField(
                choices=[
                    ("distil", "Re-distilled"),
                    ("edit", "Edited"),
                    ("forget", "Forgotten"),
                    ("restore", "Restored"),
                    ("revert", "Earlier text put back"),
                    ("supersede", "Superseded"),
                    ("archive", "Archived"),
                    ("rebuild", "Written again"),
                    ("import", "Changed at its source"),
                    ("undo", "Undone"),
                ],
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("forget", "Forget"),
                            ("edit", "Edit"),
                            ("rewrite", "Rewrite"),
                            ("replace", "Replace"),
                            ("merge", "Merge"),
                            ("archive", "Archive"),
                            ("confirm", "Confirm"),
                            ("conflict", "Conflict"),
                        ],
                        max_length=10,
                    ),
                ),
                ("since", models.DateTimeField(null=True)),
                ("version", models.PositiveIntegerField(null=True)),
                ("digest", models.CharField(blank=True, max_length=32)),
                ("file_revision", models.BigIntegerField(null=True)),
                ("needs_review", models.BooleanField(default=False)),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("account", "Account"),
                            ("token", "Token"),
                            ("job", "Job"),
                            ("import", "Import"),
                        ],
                        max_length=8,
                    ),
                ),
                ("actor", models.CharField(max_length=200)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone_at", models.DateTimeField(null=True)),
                ("undone_by", models.CharField(blank=True, max_length=200)),
                (
                    "cause",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="effects",
                        to="memory.decision",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="decisions",
                        to="jobs.job",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="memory.memory",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="memory.message",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="memory.person",
                    ),
                ),
                (
                    "successor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Echo",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("terms", models.JSONField()),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.message",
                    ),
                ),
                (
                    "reply",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.message",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("role", models.CharField(blank=True, max_length=200)),
                ("other_names", models.JSONField(default=list)),
                ("added_by", models.CharField(blank=True, max_length=200)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entities",
                        to="memory.person",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entities",
            },
        ),
        migrations.CreateModel(
            name="Statement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("event", "Event"),
                            ("circumstance", "Circumstance"),
                            ("plan", "Plan"),
                            ("instruction", "Instruction"),
                        ],
                        default="fact",
                        max_length=12,
                    ),
                ),
                ("text", models.TextField()),
                ("speaker", models.CharField(blank=True, max_length=220)),
                ("digest", models.CharField(max_length=32)),
                ("facts", models.JSONField(default=list)),
                ("valid_from", models.DateTimeField()),
                ("first_day", models.DateField(null=True)),
                ("last_day", models.DateField(null=True)),
                ("priority", models.SmallIntegerField(default=0)),
                ("confidence", models.FloatField(default=1)),
                (
                    "author",
                    models.CharField(
                        choices=[
                            ("raw", "Raw transcript"),
                            ("rules", "Condensed by rules"),
                            ("model", "Distilled by a model"),
                            ("person", "Written by a person"),
                            ("outside", "Arrived as a finished fact"),
                        ],
                        max_length=10,
                    ),
                ),
                ("author_name", models.CharField(blank=True, max_length=200)),
                ("awaits_reconciling", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("ended", "Ended"),
                            ("merged", "Merged"),
                            ("withdrawn", "Withdrawn"),
                            ("edited", "Edited"),
                            ("forgotten", "Forgotten"),
                        ],
                        default="active",
                        max_length=10,
                    ),
                ),
                ("valid_until", models.DateTimeField(null=True)),
                (
                    "weight",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "None"),
                            (1, "Finished"),
                            (2, "Repeated"),
                            (3, "Confirmed"),
                            (4, "Pinned"),
                        ],
                        default=0,
                    ),
                ),
                ("entities", models.ManyToManyField(related_name="statements", to="memory.entity")),
                (
                    "made_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="made",
                        to="memory.decision",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="statements",
                        to="memory.memory",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="statements",
                        to="memory.person",
                    ),
                ),
                (
                    "successor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.PositiveIntegerField(default=0)),
                ("end", models.PositiveIntegerField(null=True)),
                ("is_repeat", models.BooleanField(default=False)),
                ("is_inferred", models.BooleanField(default=False)),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evidence",
                        to="memory.message",
                    ),
                ),
                (
                    "statement",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evidence",
                        to="memory.statement",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="statement",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="decisions",
                to="memory.statement",
            ),
        ),
        migrations.AddIndex(
            model_name="entity",
            index=models.Index(fields=["person", "name"], name="entity_names"),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(fields=["person", "digest"], name="statement_wordings"),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(
                condition=models.Q(("weight__gt", 0)),
                fields=["person", "weight", "valid_from"],
                name="statement_profile",
            ),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(
                condition=models.Q(("memory", None)),
                fields=["person", "last_day"],
                name="statement_notes",
            ),
        ),
        migrations.AddIndex(
            model_name="statement",
            index=models.Index(
                condition=models.Q(("awaits_reconciling", True)),
                fields=["person"],
                name="statement_backlog",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["person", "digest"], name="decision_wordings"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("needs_review", True), ("undone_at", None)),
                fields=["person"],
                name="decision_inbox",
            ),
        ),
    ]
