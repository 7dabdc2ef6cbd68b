"""Damages sample files, for fuzzing. `python -m tests.benchmarks.fuzz` runs it at length."""

import json
from functools import cache

from tests.support import formats, synth
from tests.support.exports import chatgpt, openai

ODD_VALUES = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    "",
    " ",
    "user",
    "a",
    "\0\ud83d",
    "x" * 400,
    [],
    {},
    [[]],
    [None],
    {"a": {}},
    "9999-12-31",
]
ODD_BYTES = [
    b"\0",
    b"\n",
    b'"',
    b"'",
    b"\\",
    b"\t",
    b",",
    b"{",
    b"]",
    b"(",
    b"\xff",
    b"#",
    b"\n- ",
    b"```",
    b"\\777",
    b"9" * 30,
]


@cache
def seeds():
    texts = {
        **{f"{name}.json": make() for name, make in formats.CHATS.items()},
        "chatgpt.json": json.dumps([chatgpt("a", "Søren keeps bees.", "How many?")]),
        "openai.jsonl": formats.jsonl(openai("Hi", "Hello"), openai("Bye")),
        "mem0.json": formats.mem0("Ada keeps bees.", "Odo keeps goats.", users=("a", "b")),
        "card.json": formats.card(),
        "commit.json": formats.brain("hello", "again"),
        "copy.sql": synth.as_dump(),
        "inserts.sql": synth.as_inserts(),
        "table.csv": 'Title\ndate;text;person\n25/03/2025;"Tea; ""hot""";ada\n;Cake;\n',
        "MEMORY.md": "---\na: b\n---\n# T\n## 2025-03-03 Odo\n"
        "- a\n  - b\n\nText.\n```\nx\n```\n<!-- c -->",
        "USER.md": "Tea\n§\nCake",
    }
    return {"card.png": formats.card_image()[:8] + formats.card_image()[100_020:]} | {
        name: text.encode() for name, text in texts.items()
    }


def damaged(data, chooser):
    if chooser.random() < 0.6:
        try:
            rows = (
                [json.loads(line) for line in data.splitlines()]
                if b"}\n{" in data
                else [json.loads(data)]
            )
            rows = [json.loads(row) if isinstance(row, str) else row for row in rows]
            return "\n".join(json.dumps(_altered(row, chooser)) for row in rows).encode()
        except ValueError:
            pass
    for _ in range(chooser.randint(1, 4)):
        start = chooser.randrange(len(data) + 1)
        end = start + chooser.choice([0, 0, 1, 5, 40, len(data)])
        data = data[:start] + chooser.choice([b"", *ODD_BYTES]) + data[end:]
    return data


def _altered(value, chooser):
    if chooser.random() < 0.05:
        return chooser.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {k: _altered(v, chooser) for k, v in value.items() if chooser.random() > 0.02}
    return [_altered(item, chooser) for item in value] if isinstance(value, list) else value
