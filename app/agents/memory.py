"""The MemoryAgent: one call to the LLM that writes a page's abstract."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, model_validator

from app.agents.marks import Claimed, marks_of
from app.agents.model import Form, Model, NonsenseError, as_line, given, items
from app.domain.pages import Abstract, Page
from app.domain.passages import Part
from app.domain.statements import Statement
from app.profile.turns import Turn
from app.text.layout import GAP, LABELS, blocks, labelled
from app.text.noise import without_noise

MAX_SUMMARY_CHARS = 800
MAX_HEADERS = 8
MAX_HEADER_CHARS = 90
# The model sees this much of a turn: about 2,000 tokens of English.
MAX_TURN_BYTES = 8_000
MAX_MISSION_BYTES = 2_000


class _Written(Form, title="abstract"):
    summary: Annotated[str, as_line(MAX_SUMMARY_CHARS)] = ""
    headers: Annotated[list[Annotated[str, as_line(MAX_HEADER_CHARS)]], BeforeValidator(items)] = []
    statements: Annotated[list[Claimed], BeforeValidator(items)] = []

    @model_validator(mode="before")
    @classmethod
    def _null_says_nothing(cls, written: dict[str, Any]) -> object:
        return {name: value for name, value in written.items() if value is not None}


def is_told_of(model: Model, field: str) -> bool:
    """A schema has the model fill in every field, also one that a user's own prompt leaves out."""
    return field in model.prompts.system("memory")


async def write_abstract(
    model: Model,
    turn: Turn,
    earlier: Sequence[Page],
    statements: Sequence[Statement],
    mission: str | None,
    context_window: int,
) -> Abstract:
    """`statements` are the earlier ones that the turn may bear on."""
    page, settings = turn.page, model.prompts.settings
    # A token is at least a byte, and most are three or four, so this leaves the window room.
    size = min(MAX_TURN_BYTES, context_window)
    data = {
        "mission": abridge(mission or "", min(MAX_MISSION_BYTES, size // 4)),
        "conversation_id": settings.include_conversation_id and page.conversation_id,
        "earlier_turns": [_shown(one, size // 8, tools=False) for one in earlier],
        "earlier_statements": [
            _numbered(number, one, size // 4 // len(statements))
            for number, one in enumerate(statements, 1)
        ],
        "turn": _shown(page, size, tools=settings.include_tool_calls),
    }
    written = (await model.ask("memory", data, _Written)).form
    if not any(map(str.isalnum, written.summary)):
        raise NonsenseError(model.chat.name)
    headers = list(dict.fromkeys(filter(None, written.headers)))
    marks = None
    if "statements" in written.model_fields_set and is_told_of(model, "statements"):
        marks = await asyncio.to_thread(marks_of, turn, written.statements, statements)
    return Abstract(written.summary, headers[:MAX_HEADERS], model.chat.name, marks)


def abridge(text: str, max_bytes: int) -> str:
    """The start and the end of a long text, which is where people put their point."""
    data = text.encode()
    if len(data) <= max_bytes:
        return text
    start, end = data[: max_bytes // 2], data[len(data) - max_bytes // 2 :]
    return f"{start.decode(errors='ignore')} {GAP} {end.decode(errors='ignore')}"


def _numbered(number: int, one: Statement, max_bytes: int) -> dict[str, Any]:
    said = given(after=one.question or one.earlier, text=one.text)
    said = {name: abridge(text, max_bytes // len(said)) for name, text in said.items()}
    return given(number=number, said_on=str(one.said_at.date()), speaker=one.speaker, **said)


def _shown(page: Page, max_bytes: int, *, tools: bool) -> dict[str, Any]:
    page = without_noise(page)
    calls = "\n".join(
        # What is no call keeps its label, so that instructions do not pass for a result.
        block.text if block.label == LABELS[Part.TOOL] else labelled(*block)
        for block in blocks(page)
        if tools and block.part == Part.TOOL
    )
    said = {"user": page.user_message, "assistant": page.assistant_message, "tool_calls": calls}
    parts = {name: text for name, text in said.items() if text.strip()}
    # The shortest part goes first, so that what it does not use is left for the others.
    for done, name in enumerate(sorted(parts, key=lambda name: len(parts[name]))):
        parts[name] = abridge(parts[name], max(max_bytes, 0) // (len(parts) - done))
        max_bytes -= len(parts[name].encode())
    return given(said_on=f"{page.said_at.date()} ({page.said_at:%A})", title=page.title, **parts)
