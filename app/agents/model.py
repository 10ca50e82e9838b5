"""Asking the LLM for one JSON object, and reading what it really sends."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, TypeVar

import json_repair
from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import WithDefaultSchema

from app.domain.errors import GamError
from app.prompts import Name, PromptProvider
from app.providers.calls import ChatModel
from app.telemetry.metrics import record_llm_tokens

# Repair is slow on babble, above all on brackets. Both bounds are well above a real reply's.
MAX_REPLY_CHARS = 16_000
_OBJECT = re.compile(r"""\{(?=\s*(?:["'“}]|\w+\s*:|//|/\*))(?:[^{\[(]*+.?){1,200}""")
_THINKING = re.compile(
    r"""\A(?:
        [^{]*? <think(?:ing)?> .*? (?:</think(?:ing)?> | \Z)
        # A chat template may have opened it. Then it ends at a line's start, or outside quotes.
        | (?: .*?\n | (?:[^"] | "(?>(?:[^"\\]|\\.)*)")*? ) </think(?:ing)?>
    )""",
    re.DOTALL | re.VERBOSE,
)


class NonsenseError(GamError):
    """The model answered, but with nothing that can be used."""

    def __init__(self, model: str) -> None:
        super().__init__(f"{model} sent a reply that is not the JSON asked for")


class Form(BaseModel):
    """What the LLM fills in. It is asked for strictly, and read leniently: any reply is valid."""

    model_config = ConfigDict(frozen=True, json_schema_extra={"additionalProperties": False})


F = TypeVar("F", bound=Form)


@dataclass(frozen=True)
class Reply(Generic[F]):
    form: F
    prompt_tokens: int
    completion_tokens: int


@dataclass(frozen=True)
class Model:
    chat: ChatModel
    prompts: PromptProvider

    async def ask(self, name: Name, data: Mapping[str, Any], form: type[F]) -> Reply[F]:
        system, user = self.prompts.system(name), self.prompts.user(name, given(**data))
        completion = await self.chat.complete(system, user, schema_of(form))
        spent = completion.prompt_tokens, completion.completion_tokens
        record_llm_tokens("memory" if name == "memory" else "research", *spent)
        fields = await asyncio.to_thread(read_object, completion.text)
        return Reply(form.model_validate(fields or {}), *spent)

    async def probe(self) -> None:
        completion = await self.chat.probe()
        record_llm_tokens("memory", completion.prompt_tokens, completion.completion_tokens)


class _Strict(GenerateJsonSchema):
    """Strict mode wants every field required, and takes no defaults. Titles only cost tokens."""

    def field_is_required(self, field: object, total: bool) -> bool:
        return True

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


@cache
def schema_of(form: type[Form]) -> dict[str, Any]:
    return form.model_json_schema(schema_generator=_Strict)


def read_object(text: str) -> dict[str, Any] | None:
    """The object in a reply, or None. One that was cut short keeps what was written of it."""
    # `json_repair` would take a draft in the thinking, or a brace in prose, for the object.
    text = _THINKING.sub("", text)
    if not (candidate := _OBJECT.search(text)):
        return None
    # On nonsense it raises errors of many kinds.
    with suppress(Exception):
        found: Any = json_repair.loads(candidate[0][:MAX_REPLY_CHARS])
        # Of several, the answer is the longest.
        objects = [one for one in [found, *items(found)] if isinstance(one, dict)]
        return max(objects, key=lambda one: len(str(one)))
    return None


def given(**fields: Any) -> dict[str, Any]:
    """The fields that say anything, since the others only cost tokens."""
    return {name: value for name, value in fields.items() if value}


def line(value: object, max_chars: int) -> str:
    """A field of a reply as one bounded line. Anything but text is nothing."""
    if not isinstance(value, str):
        return ""
    # JSON escapes can spell what PostgreSQL cannot hold: half an emoji, and NUL.
    text = value[: 2 * max_chars].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return " ".join(text.replace("\0", "\ufffd").split())[:max_chars]


def as_line(max_chars: int) -> BeforeValidator:
    return BeforeValidator(partial(line, max_chars=max_chars))


def items(value: object) -> list[Any]:
    """A field of a reply as a list. Models often give a lone item bare."""
    if isinstance(value, list):
        return value
    return [value] if value else []
