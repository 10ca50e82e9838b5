"""Reading retained content as turns."""

from dataclasses import dataclass, field
from datetime import datetime

from app.agents.retelling import HEADING, SYSTEM
from app.api.hindsight.json_messages import json_messages
from app.api.hindsight.labelled_messages import labelled_messages
from app.models import ToolCall


@dataclass(slots=True)
class Exchange:
    """A user's message, and all that follows until the next one."""

    user: str
    time: datetime | None
    replies: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)


def exchanges(content: str) -> list[Exchange]:
    """Empty if the content is not a transcript."""
    messages = json_messages(content)
    if messages is None:
        messages = labelled_messages(content)
    found: list[Exchange] = []
    instructions: list[ToolCall] = []
    for role, text, time, calls in messages:
        text = text.strip()
        if not (text or calls):
            continue
        if role in (SYSTEM, HEADING):
            instructions.append(ToolCall(role, result=text))
            continue
        if (role == "user" and text) or not found:
            found.append(Exchange(text if role == "user" else "", time))
        turn = found[-1]
        turn.calls += [*instructions, *calls]
        instructions = []
        if role == "assistant" and text:
            turn.replies.append(text)
        elif role == "tool" and text:
            turn.calls.append(ToolCall("tool", result=text))
    if found:
        found[-1].calls += instructions
    return found
