"""A conversation of ChatGPT's data export."""

import re
from typing import Any

from pydantic import AliasChoices, Field

from app.transcripts.files.branches import ABANDONED, open_branch, turns_of
from app.transcripts.files.keys import Turn
from app.transcripts.files.report import Skipped
from app.transcripts.files.shapes import Shape
from app.transcripts.files.times import read_time
from app.transcripts.messages import NOT_TEXT, REASONING, ROLES, Call, Entry, as_text

# ChatGPT marks citations, names and links with private-use characters that its own page renders.
_MARK = re.compile("\ue200([^\ue200\ue201]*)\ue201|【\\d[\\d:]*†[^【】]*】|[\ue203\ue204\ue206]")
_ENTITY_NAME = re.compile(r'\[\s*"[^"]*"\s*,\s*"((?:[^"\\]|\\.)*)"')
# The reasoning of o1 and its successors is saved as the result of a tool of this name.
_REASONER = "a8km123"


class _Author(Shape):
    role: str
    name: str = ""


class _Content(Shape):
    content_type: str = "text"
    parts: list[Any] = Field(default_factory=list)
    # Code, its output and quoted pages have one of these in place of parts.
    text: Any = None
    result: Any = None


class _Message(Shape):
    author: _Author
    content: _Content = _Content()
    create_time: float = 0
    recipient: str = "all"
    metadata: dict[str, Any] = Field(default_factory=dict)


class _Node(Shape):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(Shape):
    id: str = Field("", validation_alias=AliasChoices("conversation_id", "id"))
    create_time: float = 0
    current_node: str | None = None
    mapping: dict[str, _Node] = Field(default_factory=dict)


def read(record: object, skipped: Skipped) -> list[Turn]:
    conversation = _Conversation.model_validate(record)
    nodes = conversation.mapping
    parents = {name: node.parent for name, node in nodes.items()}
    times = {name: node.message.create_time if node.message else 0 for name, node in nodes.items()}
    branch = open_branch(conversation.current_node, parents, times)
    shown = [message for name in branch if (message := nodes[name].message)]
    skipped.add(ABANDONED, sum(node.message is not None for node in nodes.values()) - len(shown))
    messages = filter(None, (_read_message(message, skipped) for message in shown))
    # Some tools that save single conversations leave the id out.
    conversation_id = conversation.id or (branch[0] if branch else "")
    turns = turns_of(messages, conversation_id, read_time(conversation.create_time), skipped)
    # Only once the turns have their keys, which earlier imports made with it.
    for turn in turns:
        calls = [call for call in turn.tool_calls if call.tool_name != _REASONER]
        skipped.add(REASONING, len(turn.tool_calls) - len(calls))
        turn.tool_calls = calls
    return [
        turn for turn in turns if turn.user_message or turn.assistant_message or turn.tool_calls
    ]


def _read_message(source: _Message, skipped: Skipped) -> Entry | None:
    kind = source.content.content_type
    role = ROLES.get(source.author.role, "system")
    hidden = source.metadata.get("is_visually_hidden_from_conversation")
    if role == "system" or hidden or kind.endswith("_editable_context"):
        skipped.add("system and hidden messages")
        return None
    if kind in ("thoughts", "reasoning_recap"):
        skipped.add(REASONING)
        return None
    text = _text(source.content, skipped)
    message = Entry(role, said_at=read_time(source.create_time))
    if role == "tool":
        name = source.author.name
        message.calls = [Call(name or "tool", None, text, name, True)] if text.strip() else []
    elif role == "assistant" and source.recipient not in ("all", ""):
        message.calls = [Call(source.recipient, text, id=source.recipient)]
    else:
        message.text = _MARK.sub(_as_shown, text) if role == "assistant" else text
    return message


def _text(content: _Content, skipped: Skipped) -> str:
    texts = [content.text or content.result]
    for part in content.parts:
        # Of the parts that are objects, only what was said in voice mode has text.
        if isinstance(part, dict) and "text" not in part:
            skipped.add(NOT_TEXT)
        else:
            texts.append(part["text"] if isinstance(part, dict) else part)
    return "\n\n".join(filter(None, map(as_text, texts)))


def _as_shown(mark: re.Match[str]) -> str:
    """The words that a mark puts in its sentence. A citation or a widget has none."""
    match (mark[1] or "").split("\ue202"):
        case ["entity" | "product_entity", payload, *_]:
            name = _ENTITY_NAME.match(payload)
            return name[1].replace('\\"', '"') if name else payload
        case ["url", label, address, *_] if address.startswith("http"):
            return f"[{label}]({address})"
        case ["url" | "link_title" | "video", label, *_]:
            return label
    return ""
