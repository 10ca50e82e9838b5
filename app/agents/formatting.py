"""How stored text is laid out for a model to read."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from app.models import Role, ToolCall, Turn
from app.retrieval.labels import LABELS

TITLE = "# Relevant Memory Context"
GAP = "[...]"

# A line that starts with hashes, perhaps inside a quote or list, or that underlines the one above.
_HEADING = re.compile(
    r"(?:^|(?<=[\r\v\f\x1c-\x1e\x85\u2028\u2029]))((?:[^\S\r\n]|[>\ufeff\u200b-\u200d\u2060]){0,80}+)"
    r"(?=#|(?:=++|-++)[ \t\r]*+$)",
    re.MULTILINE,
)
_UNDERLINE_END = re.compile(r"[=-][ \t\r]*+$", re.MULTILINE)
# Wherever it stands, so that not even a plain search for GAM's headings finds a stored one.
_OWN_HEADING = re.compile(r"#(?= (?:Memory from|Relevant Memory Context))")


def as_text(stored: str) -> str:
    """Escape what could pass for a heading of the context."""
    if "#" not in stored and not _UNDERLINE_END.search(stored):
        return stored
    return _HEADING.sub(r"\1\\", _OWN_HEADING.sub(r"#\\", stored))


def section(said_at: datetime, content: str) -> str:
    return f"\n\n## Memory from {said_at.astimezone(UTC).date()}\n{as_text(content)}"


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
