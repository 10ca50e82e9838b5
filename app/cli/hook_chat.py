"""The chat that the hook asks with: the end of the transcript, and then the new prompt."""

import os
from collections.abc import Iterator
from pathlib import Path

from app.transcripts.coding_agents import Message, claude_code, is_compaction

MAX_MESSAGES = 100
MAX_CHARS = 100_000
# Most of a transcript is the output of tools.
_TAIL_BYTES = 2**20
_END_CHARS = 10_000


def chat_with(prompt: str, transcript: str) -> list[Message]:
    asked = {"role": "user", "content": _ends(prompt)}
    chat, room = [asked], MAX_CHARS - len(asked["content"])
    for message in _newest_first(transcript):
        # The transcript may have the prompt already.
        if chat == [message]:
            continue
        room -= len(message.get("content", ""))
        if room < 0 or len(chat) == MAX_MESSAGES:
            break
        chat.append(message)
    return chat[::-1]


def _newest_first(transcript: str) -> Iterator[Message]:
    for line in reversed(_last_lines(transcript)):
        # The model no longer has what came before, so that may be recalled.
        if is_compaction(line):
            return
        for message in reversed(list(claude_code([line]))):
            del message["timestamp"], message["session_id"]
            if "content" in message:
                message["content"] = _ends(message["content"])
            yield message


def _last_lines(transcript: str) -> list[bytes]:
    """The first may be part of a line, which is no JSON and so is passed over."""
    try:
        with Path(transcript).expanduser().open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            return file.readlines()
    except OSError:  # A new session has no file yet.
        return []


def _ends(text: str) -> str:
    """A long message's request stands at one of its ends."""
    return text if len(text) <= 2 * _END_CHARS else f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"
