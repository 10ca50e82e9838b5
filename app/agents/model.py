"""Asking the LLM for one JSON object, and reading what it really sends."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from app.errors import GamError
from app.metrics import record_llm_tokens
from app.prompts import Name, PromptProvider
from app.providers.base import ChatModel
from app.providers.replies import read_object

TEXT = {"type": "string"}


class NonsenseError(GamError):
    """The model answered, but with nothing that can be used."""

    def __init__(self, model: str) -> None:
        super().__init__(f"{model} sent a reply that is not the JSON asked for")


@dataclass(frozen=True)
class Reply:
    # Empty if the reply held no object.
    fields: dict[str, Any]
    prompt_tokens: int
    completion_tokens: int


@dataclass(frozen=True)
class Model:
    chat: ChatModel
    prompts: PromptProvider

    async def ask(self, name: Name, data: Mapping[str, Any], schema: dict[str, Any]) -> Reply:
        system, user = self.prompts.system(name), self.prompts.user(name, given(**data))
        completion = await self.chat.complete(system, user, schema)
        spent = completion.prompt_tokens, completion.completion_tokens
        record_llm_tokens("memory" if name == "memory" else "research", *spent)
        fields = await asyncio.to_thread(read_object, completion.text)
        return Reply(fields or {}, *spent)

    async def probe(self) -> None:
        """The cheapest call that shows whether the model answers at all."""
        schema = {"title": "probe", **object_of(ok={"type": "boolean"})}
        completion = await self.chat.complete("Reply in JSON.", 'Reply with {"ok": true}', schema)
        record_llm_tokens("memory", completion.prompt_tokens, completion.completion_tokens)


def object_of(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """A schema with only the keywords that every server's strict mode takes."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def list_of(items: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def given(**fields: Any) -> dict[str, Any]:
    """The fields that say anything, since the others only cost tokens."""
    return {name: value for name, value in fields.items() if value}


def line(value: object, max_chars: int) -> str:
    """A field of a reply as one bounded line. Anything but text is nothing."""
    if not isinstance(value, str):
        return ""
    return " ".join(value[: 2 * max_chars].split())[:max_chars]


def items(value: object) -> list[Any]:
    """A field of a reply as a list. Models often give a lone item bare."""
    if isinstance(value, list):
        return value
    return [value] if value else []
