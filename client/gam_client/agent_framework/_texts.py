"""What the provider sends over the Hindsight protocol, and reads from it."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_framework import Message

from gam_client._memory.messages import CUT, turn_start

# Hindsight refuses a query of over 500 tokens, and a long message's question comes last.
QUERY_BYTES = 1_200

_LABEL = re.compile(r"^(?=\[(?:role: ?\w+|\w+)\][ \t\r]*$)", re.MULTILINE)
_to_json = json.JSONEncoder(ensure_ascii=False).encode


class Said(NamedTuple):
    role: str
    text: str


def spoken(messages: Iterable[Message]) -> list[Said]:
    """Tool traffic and system messages are left out."""
    said = (Said(message.role, message.text.strip()) for message in messages)
    return [one for one in said if one.text and one.role in ("user", "assistant")]


def new_input(messages: Sequence[Message]) -> list[Said]:
    """A caller that keeps the history itself passes all of it, of which only the end is new."""
    talk = [one for one in messages if one.role in ("user", "assistant")]
    return spoken(talk[turn_start([one.role for one in talk]) :])


def query(words: str) -> str:
    return words[-QUERY_BYTES:].encode(errors="replace")[-QUERY_BYTES:].decode(errors="ignore")


def transcript(said: Iterable[Said], max_length: int) -> str:
    # A line that would pass for a label is indented, so that it stays its speaker's text.
    text = "\n\n".join(f"[{role}]\n{_LABEL.sub(' ', text[:max_length])}" for role, text in said)
    return text if len(text) <= max_length else text[: max_length - len(CUT)] + CUT


def lines(memories: Iterable[str]) -> str:
    return "\n".join(_to_json(text) for text in memories if text)
