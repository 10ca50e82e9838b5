"""How stored text is laid out for a model to read."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC

from app.models import FoundPage, Role, ToolCall, Turn
from app.retrieval.labels import LABELS

TITLE = "# Relevant Memory Context"
GAP = "[...]"

# Only what could pass for one of GAM's own headings is escaped, so that code stays as it was.
_OWN_WORDS = r"(?:Memory[\W_]{1,9}from|Relevant[\W_]{1,9}Memory)"
_HASH = re.compile(rf"#(?=[\W_]{{0,20}}{_OWN_WORDS})", re.IGNORECASE)
_UNDERLINED = re.compile(rf"({_OWN_WORDS}[^\r\n]{{0,80}}\r?[\r\n] {{0,3}})(?=[=-])", re.IGNORECASE)
_RULE = re.compile(r"[\r\n] {0,3}[=-]")


def as_text(stored: str) -> str:
    """Escape what could pass for a heading of the context."""
    if "#" in stored:
        stored = _HASH.sub(r"\\#", stored)
    return _UNDERLINED.sub(r"\1\\", stored) if _RULE.search(stored) else stored


def as_context(pages: Iterable[FoundPage], *, with_ids: bool = False) -> str:
    return TITLE + "".join(
        f"\n\n## Memory from {page.created_at.astimezone(UTC).date()}"
        f"{f' (page {page.page_id})' if with_ids else ''}\n{as_text(page.content)}"
        for page in pages
    )


def spoken(turn: Turn) -> dict[Role, str]:
    """The parts of a turn that hold any text."""
    parts = {
        Role.USER: turn.user_message,
        Role.ASSISTANT: turn.assistant_message,
        Role.TOOL: _tool_lines(turn.tool_calls),
    }
    return {role: text for role, text in parts.items() if text.strip()}


def labelled(parts: Mapping[Role, str]) -> str:
    return "\n".join(LABELS[role] + text for role, text in parts.items())


def whole_turn(turn: Turn) -> str:
    return labelled(spoken(turn))


def _tool_lines(calls: Iterable[ToolCall]) -> str:
    return "\n".join(
        f"{call.tool_name}({_plain(call.arguments)}) -> {_plain(call.result)}" for call in calls
    )


def _plain(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
