"""What the JSON formats share: checking a record's shape, and the parts of a message's content."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from app.errors import InvalidInputError
from app.history.turns import Message, Skipped, ToolCall


class Shape(BaseModel):
    """The fields of a record that GAM reads. Others are ignored, and null means absent."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


@contextmanager
def at(place: str) -> Iterator[None]:
    """Puts the place in front of any complaint about the input."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{place}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        field = ".".join(map(str, first["loc"]))
        raise InvalidInputError(": ".join(filter(None, (place, field, cause)))) from None


class Part(Shape):
    """A piece of content, in OpenAI's or Anthropic's form."""

    type: str = "text"
    text: Any = None
    refusal: str = ""
    id: str | None = None
    tool_use_id: str | None = None
    name: str = ""
    input: Any = None
    content: Any = None


def add_content(message: Message, content: Any, skipped: Skipped) -> None:
    """Sets the message's text, calls and results from a string or a list of parts."""
    texts = []
    for item in content if isinstance(content, list) else [content]:
        part = Part.model_validate(item) if isinstance(item, dict) else Part(text=item)
        if part.type.endswith("tool_use"):
            message.calls.append((part.id, ToolCall(part.name or "tool", as_text(part.input))))
        elif part.type.endswith("tool_result"):
            result = ToolCall(part.name or "tool", result=result_text(part.content))
            message.results.append((part.tool_use_id, result))
        elif part.type in ("thinking", "redacted_thinking", "reasoning"):
            skipped.add("pieces of a model's reasoning")
        elif isinstance(part.text, dict):  # OpenAI's Assistants API
            texts.append(as_text(part.text.get("value", part.text)))
        elif part.text is not None or part.refusal:
            texts.append(as_text(part.text) or part.refusal)
        elif item is not None:
            skipped.add("parts that are not text")
    message.text = "\n\n".join(filter(None, texts))


def result_text(content: Any) -> str:
    """A tool's result: its text parts where it has any, or else its JSON."""
    parts = content if isinstance(content, list) else []
    if parts and all(isinstance(part, dict) and _is_part(part) for part in parts):
        return "\n\n".join(as_text(part["text"]) for part in parts if "text" in part)
    return as_text(content)


def _is_part(item: dict[str, Any]) -> bool:
    return item.get("type") in ("text", "input_text", "output_text", "image", "input_image")


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=float)
