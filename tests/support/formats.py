"""A small made-up file in each format. Each holds something that a careless reader gets wrong."""

import base64
import json
import sqlite3
import struct
import zlib
from contextlib import closing
from datetime import UTC, datetime

from brain.commits import format

AT = "2025-03-03T11:06:40Z"
ROOT = "00000000-0000-4000-8000-000000000000"
SOUL = "# Kit\n\nI grew up in a lighthouse, and I check things twice.\n"


def jsonl(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def blocks(*texts):
    return [{"type": "thinking", "thinking": "Hmm."}, *({"type": "text", "text": t} for t in texts)]


def claude_ai():
    def message(key, parent, sender, text, second):
        at = f"2025-03-03T11:06:{second}Z"
        links = {"uuid": key, "parent_message_uuid": parent}
        return {
            **links,
            "sender": sender,
            "text": "Hmm.",
            "content": blocks(text),
            "created_at": at,
        }

    messages = [
        message("a", ROOT, "human", "Søren keeps bees.", 40),
        message("retry", "a", "assistant", "How many?", 50),
        message("first", "a", "assistant", "Retried away", 41),
    ]
    return json.dumps(
        [{"uuid": "c", "name": "Bees", "chat_messages": messages}], ensure_ascii=False
    )


def claude_code():
    def line(key, role, content, **more):
        message = {"role": role, "content": content, "id": more.pop("reply", None)}
        return {
            "type": role,
            "uuid": key,
            "sessionId": "s",
            "timestamp": AT,
            "message": message,
        } | more

    return jsonl(
        {"type": "file-history-snapshot"},
        line("0", "user", "<command-name>/clear</command-name>"),
        line("1", "user", "Søren keeps bees.<system-reminder>Be brief</system-reminder>"),
        line("1", "user", "Søren keeps bees."),
        line("2", "assistant", blocks(), reply="r"),
        line("3", "user", [{"type": "tool_result", "content": "ok"}]),
        line("4", "assistant", blocks("A sub-agent"), isSidechain=True),
        line("5", "assistant", blocks("How many?"), reply="r"),
    )


def openclaw_transcript(asked="Søren keeps bees.", answered="How many?", at=AT):
    def entry(key, parent, role, content):
        message = {"role": role, "content": content}
        return {
            "type": "message",
            "id": key,
            "parentId": parent,
            "timestamp": at,
            "message": message,
        }

    return jsonl(
        {"type": "session", "version": 3, "id": "s"},
        entry("a", None, "user", f"[Telegram Ada 2025-03-03 11:06] {asked}\n[message_id: 7]"),
        entry("b", "a", "assistant", blocks("Abandoned")),
        entry("c", "a", "toolResult", "ok"),
        entry("d", "c", "assistant", blocks(answered)),
    )


def sillytavern(*more):
    swipes = {"swipes": ["No", "How many?"], "swipe_id": 1}
    return jsonl(
        {"user_name": "unused", "character_name": "unused", "chat_metadata": {}},
        {
            "name": "Ada",
            "is_user": True,
            "mes": "Søren keeps bees.",
            "send_date": "2025-3-3 @11h 6m 40s 5ms",
        },
        {"name": "Note", "is_user": False, "is_system": True, "mes": "Hidden", "send_date": AT},
        {"name": "Kit", "is_user": False, "mes": "How many?", "send_date": "March 3, 2025 11:06am"}
        | swipes,
        *more,
    )


def open_webui():
    def message(parent, role, content):
        return {"parentId": parent, "role": role, "content": content, "timestamp": 1741000000}

    tree = {
        "a": message(None, "user", "Søren keeps bees."),
        "b": message(
            "a", "assistant", '<details type="reasoning" done="true">Hmm.</details>\nHow many?'
        ),
        "c": message("a", "assistant", "Regenerated away"),
    }
    chat = {"title": "Bees", "history": {"currentId": "b", "messages": tree}}
    return json.dumps([{"id": "w", "user_id": "u", "chat": chat}], ensure_ascii=False)


def letta(human="Ada lives in Ghent."):
    def message(role, text, **more):
        content = [{"type": "text", "text": text}]
        return {"role": role, "content": content, "created_at": "2025-03-03T11:06:40"} | more

    call = {"function": {"name": "send_message", "arguments": '{"message": "How many?"}'}}
    agent = {
        "name": "kit",
        "block_ids": ["block-0", "block-1"],
        "secrets": {"KEY": "never-stored"},
        "messages": [
            message("user", '{"type": "login"}'),
            message("user", '{"type": "user_message", "message": "Søren keeps bees."}'),
            message("assistant", "A private thought", tool_calls=[call]),
        ],
    }
    values = [("persona", SOUL), ("human", human), ("other", "Another agent's")]
    shared = [{"id": f"block-{n}", "label": k, "value": v} for n, (k, v) in enumerate(values)]
    return json.dumps(
        json.dumps({"agents": [agent], "blocks": shared}, ensure_ascii=False), ensure_ascii=False
    )


def codex(*more, **about):
    meta = {"id": "s", "cwd": "/srv/hives", "source": "cli"} | about
    return jsonl(
        {"timestamp": AT, "type": "session_meta", "payload": meta},
        codex_says("developer", "Be brief"),
        codex_says("user", "<environment_context>\n<cwd>/srv/hives</cwd>\n</environment_context>"),
        codex_says("user", "A hook's note", "hooks.additional_context"),
        codex_says("user", "Søren keeps bees.", "user.text"),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Søren keeps bees."}},
        codex_says("assistant", "How many?", "unknown"),
        *more,
    )


def codex_says(role, text, *kinds):
    payload = {
        "type": "message",
        "id": f"msg_{zlib.crc32(text.encode())}",
        "role": role,
        "content": [{"type": "output_text" if role == "assistant" else "input_text", "text": text}],
        "internal_chat_message_metadata_passthrough": {"content_item_kinds": kinds},
    }
    return {"timestamp": AT, "type": "response_item", "payload": payload}


CHATS = {
    "codex": codex,
    "claude-ai": claude_ai,
    "claude-code": claude_code,
    "openclaw-transcript": openclaw_transcript,
    "sillytavern": sillytavern,
    "open-webui": open_webui,
    "letta": letta,
}


def mem0(*texts, users=("ada",)):
    items = [
        {"id": f"m{n}", "memory": text, "user_id": users[n % len(users)], "created_at": AT}
        for n, text in enumerate(texts)
    ]
    return json.dumps({"results": items}, ensure_ascii=False)


def card():
    lore = [{"content": "{{char}} was born in Tartu."}, {"content": "Unused", "enabled": False}]
    data = {
        "name": "Kit",
        "description": "{{char}} mends clocks for {{user}}.",
        "first_mes": "Come in.",
        "creator_notes": "Not persona text",
        "character_book": {"entries": lore},
    }
    return json.dumps({"spec": "chara_card_v2", "data": data})


def card_image():
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    text = chunk(b"tEXt", b"Chara\0" + base64.b64encode(card().encode()))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IDAT", bytes(100_000)) + text + chunk(b"IEND", b"")


def brain(*notes):
    entries = []
    for second, text in enumerate(notes):
        state, at = (
            {"frontalLobe": text, "emotion": "neutral"},
            datetime(2025, 3, 3, 0, 0, second, tzinfo=UTC),
        )
        parent = entries[-1]["hash"] if entries else None
        entries.append(format.new_entry("frontal_lobe", format.summary(text), state, parent, at))
    return format.commit_file(
        map(format.entry_text, entries), entries[-1]["hash"], entries[-1]["stateAfter"]
    )


def openkoi(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE learnings (id, type, content, confidence, reinforced, expires_at)"
        )
        rows = [
            ("1", "anti_pattern", "Guessing at file paths", 0.9, 3, None),
            (
                "2",
                "preference",
                "Answer in short sentences",
                0.95,
                None,
                "2199-01-01T00:00:00.123456789Z",
            ),
            ("3", "heuristic", "Long expired", 0.9, 0, "2020-01-01 00:00:00"),
        ]
        database.executemany("INSERT INTO learnings VALUES (?, ?, ?, ?, ?, ?)", rows)
    return path
