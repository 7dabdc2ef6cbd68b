"""A reply in Anthropic's Messages and in OpenAI's Responses: whole, and as events."""

import json
from uuid import uuid4


def message(text, call):
    blocks = [{"type": "text", "text": text}] * bool(text)
    if call:
        blocks.append({"type": "tool_use", "id": "toolu_1", "name": call[0], "input": call[1]})
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    start = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
    }
    start |= {"content": [], "usage": {"input_tokens": 7, "output_tokens": 3}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, deltas = (
                {"text": ""},
                [{"type": "text_delta", "text": t} for t in (text[:3], text[3:])],
            )
        else:
            empty, deltas = (
                {"input": {}},
                [{"type": "input_json_delta", "partial_json": json.dumps(call[1])}],
            )
        events.append(
            {"type": "content_block_start", "index": index, "content_block": block | empty}
        )
        events += (
            {"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas
        )
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 3}})
    return start | ending | {"content": blocks}, [*events, {"type": "message_stop"}]


def response(text, call):
    part = {"type": "output_text", "text": text, "annotations": []}
    said = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "content": [part]}
    items = [said | {"status": "completed"}] * bool(text)
    if call:
        named = {"name": call[0], "arguments": json.dumps(call[1])}
        items.append({"type": "function_call", "id": "fc_1", "call_id": "call_1", **named})
    start = {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
    }
    start |= {"status": "in_progress", "output": [], "tools": [], "tool_choice": "auto"}
    events = [{"type": "response.created", "response": start}]
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        events.append(
            {"type": "response.output_item.added", "item": item | {"content": []}, **place}
        )
        if item["type"] == "message":
            events.append(
                {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
            )
            events += (
                {"type": "response.output_text.delta", "delta": t, **place}
                for t in (text[:3], text[3:])
            )
        events.append({"type": "response.output_item.done", "item": item, **place})
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    usage |= {
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = start | {"status": "completed", "output": items, "usage": usage}
    events.append({"type": "response.completed", "response": whole})
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]
