"""A conversation of Claude's data export."""

import re
from typing import Any

from pydantic import Field

from app.history.shapes import Shape, add_content
from app.history.times import read_time
from app.history.trees import ABANDONED, branch_to, turns_of
from app.history.turns import Message, Skipped, Turn, role_named

_ROOT = "00000000-0000-4000-8000-000000000000"
_PLACEHOLDER = re.compile(r"\n?```\nThis block is not supported on your current device yet\.\n```")


class _Attachment(Shape):
    file_name: str = ""
    extracted_content: str = ""


class _Message(Shape):
    uuid: str = ""
    parent_message_uuid: str = ""
    sender: str
    created_at: str = ""
    # `text` runs reasoning and answer together, so it serves only where `content` is missing.
    text: str = ""
    content: list[Any] | str = ""
    attachments: list[_Attachment] = Field(default_factory=list)
    files: list[Any] = Field(default_factory=list)


class _Conversation(Shape):
    uuid: str
    created_at: str = ""
    current_leaf_message_uuid: str = ""
    chat_messages: list[_Message] = Field(default_factory=list)


def read(record: object, skipped: Skipped) -> list[Turn]:
    conversation = _Conversation.model_validate(record)
    shown = _current_branch(conversation)
    skipped.add(ABANDONED, len(conversation.chat_messages) - len(shown))
    messages = (_read_message(message, skipped) for message in shown)
    return turns_of(messages, conversation.uuid, read_time(conversation.created_at), skipped)


def _current_branch(conversation: _Conversation) -> list[_Message]:
    messages = conversation.chat_messages
    by_id = {message.uuid: message for message in messages}
    # Older exports are a plain list.
    if len(by_id) < len(messages) or not any(
        message.parent_message_uuid in by_id for message in messages
    ):
        return messages
    parents: dict[str, str | None] = {}
    previous = None
    for message in messages:
        parent = message.parent_message_uuid
        parents[message.uuid] = parent if parent in by_id or parent == _ROOT else previous
        previous = message.uuid
    leaf = conversation.current_leaf_message_uuid
    if leaf not in by_id:
        # The export does not say which branch was open; the one written last is the best sign.
        leaves = by_id.keys() - parents.values()
        newest_first = sorted(messages, key=lambda message: message.created_at)[::-1]
        leaf = next((message.uuid for message in newest_first if message.uuid in leaves), "")
    return [by_id[name] for name in branch_to(leaf, parents)] or messages


def _read_message(source: _Message, skipped: Skipped) -> Message:
    message = Message(role_named(source.sender), timestamp=read_time(source.created_at))
    add_content(message, source.content or source.text, skipped)
    only_text = all(
        isinstance(part, dict) and part.get("type") == "text" for part in source.content
    )
    if not message.text and (message.role == "user" or only_text):
        message.text = source.text
    # A long paste arrives as an attachment, and is often all that the user said.
    attached = [
        f"[Attachment: {item.file_name or 'pasted text'}]\n{item.extracted_content}"
        for item in source.attachments
        if item.extracted_content.strip()
    ]
    text = _PLACEHOLDER.sub("", message.text) if message.role == "assistant" else message.text
    message.text = "\n\n".join(filter(None, [text, *attached]))
    skipped.add("parts that are not text", max(0, len(source.files) - len(attached)))
    return message
