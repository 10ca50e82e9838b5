"""The words that tell who is speaking in a page's text."""

import re

from app.models import Role

# A whole turn's passage is stored with its labels in it.
LABELS = {
    Role.TURN: "",
    Role.USER: "User: ",
    Role.ASSISTANT: "Assistant: ",
    Role.TOOL: "Tool calls: ",
}
_SPEAKER = re.compile(f"^(?:{LABELS[Role.USER]}|{LABELS[Role.ASSISTANT]})(?=.)", re.MULTILINE)


def unlabelled(text: str) -> str:
    """Labels are in every turn, so they would only blur a search."""
    return _SPEAKER.sub("", text)
