"""A made-up SyntH database, as SQL for a real server and as the text of its dump."""

import json

AT, STAMP = "2025-03-03 11:06:40+00", "2025-04-01 09:00:00+00"
JOY = json.dumps({"dominant_emotion": "joy", "intensity": 0.5})
NOTHING = json.dumps({"dominant_emotion": "joy", "intensity": 0})
FACTS = json.dumps(["Mara|plays|cello", "Conversation|summary|Mara plays"])
PLAN = json.dumps(
    [
        {"content": "A recital", "valid_until": "2025-04-10"},
        {"content": "Never", "valid_until": "2025-99-99"},
    ]
)
RAW = "Mara: I keep bees in Søren's garden.\nAda (the persona): How\tmany, in C:\\hives?"


def tables(time="event_timestamp", raw=RAW, stamp=None):
    cell = f"id text, session_id text, episodic_trace text, atomic_facts jsonb, emotional_tag jsonb, foresight_signals jsonb, {time} timestamptz, distilled_at timestamptz"  # noqa: E501
    history = "interface_path text, sender_name text, message_text text, created_at timestamptz"
    note = "summary text, status text, valid_from timestamptz, valid_until timestamptz"
    return {
        "mem_cells": (
            cell,
            [
                ("tg_42:1", "tg_42", "Mara plays the cello.", FACTS, JOY, PLAN, AT, STAMP),
                ("tg_42:2", "tg_42", raw, "[]", NOTHING, "[]", AT, stamp),
                (
                    "tg_42:3",
                    "tg_42",
                    "user: I moved to Lille in May.",
                    "[]",
                    NOTHING,
                    "[]",
                    AT,
                    None,
                ),
                ("nightly:1", "nightly", "Tidied the diary up.", "[]", NOTHING, "[]", AT, None),
            ],
        ),
        "dsp_versions": (
            "content text, created_at timestamptz, active boolean",
            [
                ("<user_profile>Plays the cello; Keeps bees</user_profile>", AT, "t"),
                ("<user_profile>Archived</user_profile>", STAMP, "f"),
            ],
        ),
        "situational_notes": (note, [("Mara has a cold", "active", AT, "2025-03-06 00:00:00+00")]),
        "ai_diary": ("content text, created_at timestamptz", [("We talked about music.", AT)]),
        "memories": (
            'id bigint, content text, "timestamp" timestamptz',
            [("1", "Mara is left-handed.", AT)],
        ),
        "chat_history_cache": (
            history,
            [
                ("tg/42", "self", "How many?", "2025-03-03 11:06:50+00"),
                ("tg/42", "Mara", "I keep bees.", AT),
            ],
        ),
    }


def _create(name, columns):
    return f"CREATE TABLE public.{name} (\n    " + columns.replace(", ", ",\n    ") + "\n);\n"


def as_inserts(**options):
    def quoted(value):
        return "NULL" if value is None else "'" + value.replace("'", "''") + "'"

    return "--\n-- PostgreSQL database dump\n--\n" + "".join(
        _create(name, columns)
        + "".join(
            f"INSERT INTO public.{name} VALUES ({', '.join(map(quoted, row))});\n" for row in rows
        )
        for name, (columns, rows) in tables(**options).items()
    )


def as_dump(**options):
    escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t"})
    lines = ["--", "-- PostgreSQL database dump", "--"]
    for name, (columns, rows) in tables(**options).items():
        names = ", ".join(column.split()[0] for column in columns.split(", "))
        lines += [_create(name, columns), f"COPY public.{name} ({names}) FROM stdin;"]
        lines += [
            "\t".join("\\N" if v is None else v.translate(escapes) for v in row) for row in rows
        ]
        lines.append("\\.")
    return "\n".join(lines) + "\n"
