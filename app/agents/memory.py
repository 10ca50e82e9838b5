"""The MemoryAgent: one call to the LLM that writes a page's abstract."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

from app.agents.formatting import GAP, spoken
from app.agents.model import TEXT, Model, NonsenseError, given, items, line, list_of, object_of
from app.models import Abstract, Page, Role

MAX_SUMMARY_CHARS = 800
MAX_HEADERS = 8
MAX_HEADER_CHARS = 90
# The model sees this much of a turn: about 2,000 tokens of English.
MAX_TURN_BYTES = 8_000
MAX_MISSION_BYTES = 2_000

_SCHEMA = {"title": "abstract", **object_of(summary=TEXT, headers=list_of(TEXT))}
_SPEAKERS = {Role.USER: "user", Role.ASSISTANT: "assistant", Role.TOOL: "tool_calls"}


async def write_abstract(
    model: Model, page: Page, earlier: Sequence[Page], mission: str | None, context_window: int
) -> Abstract:
    settings = model.prompts.settings
    # A token is at least a byte, and most are three or four, so this leaves the window room.
    size = min(MAX_TURN_BYTES, context_window)
    data = {
        "mission": abridge(mission or "", min(MAX_MISSION_BYTES, size // 4)),
        "conversation_id": settings.include_conversation_id and page.turn.conversation_id,
        "earlier_turns": [_shown(one, size // 8, tools=False) for one in earlier],
        "turn": _shown(page, size, tools=settings.include_tool_calls),
    }
    reply = await model.ask("memory", data, _SCHEMA)
    summary = line(reply.fields.get("summary"), MAX_SUMMARY_CHARS)
    if not any(map(str.isalnum, summary)):
        raise NonsenseError(model.chat.name)
    headers = (line(header, MAX_HEADER_CHARS) for header in items(reply.fields.get("headers")))
    distinct = list(dict.fromkeys(filter(None, headers)))
    return Abstract(summary, distinct[:MAX_HEADERS], model.chat.name)


def abridge(text: str, max_bytes: int) -> str:
    """The start and the end of a long text, which is where people put their point."""
    data = text.encode()
    if len(data) <= max_bytes:
        return text
    start, end = data[: max_bytes // 2], data[len(data) - max_bytes // 2 :]
    return f"{start.decode(errors='ignore')} {GAP} {end.decode(errors='ignore')}"


def _shown(page: Page, max_bytes: int, *, tools: bool) -> dict[str, Any]:
    parts = {role: text for role, text in spoken(page.turn).items() if tools or role != Role.TOOL}
    # The shortest part goes first, so that what it does not use is left for the others.
    for done, role in enumerate(sorted(parts, key=lambda role: len(parts[role]))):
        parts[role] = abridge(parts[role], max(max_bytes, 0) // (len(parts) - done))
        max_bytes -= len(parts[role].encode())
    said_at = page.said_at.astimezone(UTC)
    texts = {_SPEAKERS[role]: text for role, text in parts.items()}
    return given(said_on=f"{said_at.date()} ({said_at:%A})", **texts)
