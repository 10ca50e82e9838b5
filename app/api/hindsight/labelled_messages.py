"""Transcripts written as text, with a label before each message."""

import re

from app.api.hindsight.messages import ROLES, Message, bounded, said_by

# More than this before the first label is prose, and is searched as part of the first message.
_LONGEST_HEADING = 500

_ROLE = f"(?P<name>{'|'.join(ROLES)})"
# Prose and logs start lines with `Model:`, `System:` or `Tool:` too often for those to count.
_SPEAKER = r"(?P<name>user|human|assistant|ai|agent|bot|\Asystem)"
_TIME = r"\((?P<time>\d{4}-\d\d-\d\d[-+:.\dTZ ]{0,25})\)"
_LINE_END = r"[ \t]*+\r?$"
# A text has one form, the first that fits, so the labels of other forms stay text inside it.
_FORMS = [
    re.compile(label, re.MULTILINE | re.IGNORECASE)
    for label in (
        rf"^\[role: ?(?P<name>\w{{1,40}})\]{_LINE_END}",
        rf"^(?:\A|(?<=\n\n)|(?<=\n\r\n))\[{_ROLE}\]{_LINE_END}",
        rf"^\[{_ROLE}\](?::|(?=\s))",
        rf"^(?P<name>\w[\w .'-]{{0,39}}?) {_TIME}:",
        rf"^\*\*{_SPEAKER}(?::\*\*|\*\*:)",
        rf"^{_SPEAKER}:(?=\s)",
    )
]


def labelled_messages(content: str) -> list[Message]:
    """Empty if the text has no labels."""
    text = content.lstrip("\ufeff").lstrip()
    opening = [bounded(form.finditer(text)) for form in _FORMS if form.match(text)]
    if opening:
        labels = next((labels for labels in opening if len(labels) > 1), opening[0])
        # A note may well open with `AI:` or `Meeting (2025-03-10):`.
        is_note = len(labels) == 1 and labels[0]["name"].lower() not in ("user", "assistant")
        return [] if is_note else _messages(text, labels)
    # After a heading, it takes both sides to make a conversation.
    for form in _FORMS:
        labels = bounded(form.finditer(text))
        if {"user", "assistant"} <= {ROLES.get(label["name"].lower()) for label in labels}:
            first, *rest = _messages(text, labels)
            heading = text[: labels[0].start()].rstrip()
            if len(heading) <= _LONGEST_HEADING:
                return [Message("heading", heading), first, *rest]
            return [first._replace(text=f"{heading}\n{first.text.strip()}"), *rest]
    return []


def _messages(text: str, labels: list[re.Match[str]]) -> list[Message]:
    ends = [label.start() for label in labels[1:]] + [len(text)]
    return [
        said_by(
            label["name"],
            text[label.end() : end].rstrip().removesuffix(f"[{label['name']}:end]"),
            label.groupdict().get("time"),
        )
        for label, end in zip(labels, ends, strict=True)
    ]
