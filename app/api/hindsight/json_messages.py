"""Transcripts written as JSON messages, in OpenAI's or Anthropic's shape."""

import json
from typing import Any

from app.api.hindsight.messages import ROLES, Message, bounded, said_by
from app.api.schemas.fields import storable_json
from app.models import ToolCall


class _NotMessagesError(ValueError):
    pass


def json_messages(content: str) -> list[Message] | None:
    """None if the content is not JSON, and empty if it is other JSON."""
    text = content.lstrip("\ufeff").strip()
    if not text.startswith(("[", "{")):
        return None
    try:
        value = storable_json(_parsed(text))
    except (ValueError, RecursionError):
        return None
    heading = []
    match value:
        case {"messages": list(entries), **others} if others:
            heading, value = [Message("heading", json.dumps(others, ensure_ascii=False))], entries
    try:
        return heading + bounded(map(_message, _entries(value)))
    except _NotMessagesError:
        return []


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return [json.loads(line) for line in text.split("\n") if line.strip()]


def _entries(value: Any) -> list[Any]:
    match value:
        case {"messages": list(entries), **others} if not others:
            return entries
        case list():
            # Some plug-ins send a list of messages for each turn.
            return [entry for inner in value for entry in _entries(inner)]
    return [value]


def _message(entry: Any) -> Message:
    match entry:
        case {"role": str(role)} if "content" in entry or "tool_calls" in entry:
            content = entry.get("content")
        case _:
            raise _NotMessagesError
    # A record that happens to have a role, such as a job title, would lose its other fields.
    if role.lower() not in ROLES and entry.keys() - {"role", "content", "timestamp"}:
        raise _NotMessagesError
    texts, calls = [], []
    for block in content if isinstance(content, list) else [content]:
        match block:
            case None:
                pass
            case str(text) | {"text": str(text)}:
                texts.append(text)
            case {"type": "tool_use", "name": str(name)}:
                calls.append(ToolCall(name, block.get("input")))
            case {"type": "tool_result"}:
                calls.append(ToolCall("tool", result=block.get("content")))
            case {"type": "image" | "image_url" | "input_image" | "input_audio" | "file" as kind}:
                texts.append(f"[{kind}]")
            case _:
                texts.append(json.dumps(block, ensure_ascii=False))
    requested = entry.get("tool_calls") or []
    for call in requested if isinstance(requested, list) else [requested]:
        match call:
            case {"function": {"name": str(name)} as function}:
                calls.append(ToolCall(name, function.get("arguments")))
            case _:
                calls.append(ToolCall("tool", call))
    speaker = entry.get("name")
    if isinstance(speaker, str) and speaker and texts and role.lower() in ROLES:
        texts[0] = f"{speaker}: {texts[0]}"
    return said_by(role, "\n".join(texts), entry.get("timestamp"), calls)
