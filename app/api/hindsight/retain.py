"""What retain takes and gives."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from starlette.exceptions import HTTPException

from app import limits
from app.api.hindsight.transcripts import exchanges
from app.api.hindsight.wire import CONTEXT_KEY, OpenBody
from app.api.schemas.fields import Id, JsonObject, Tags, Text, Time
from app.errors import InvalidInputError, TooLargeError
from app.models import Turn
from app.services.telling import Item

MAX_TURNS = 20_000
# Every turn of a transcript gets a copy of its item's metadata and tags.
MAX_COPIED_CHARS = 64_000_000


def _joined(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    for block in content:
        match block:
            case {"type": "text", "text": str()}:
                pass
            case _:
                raise ValueError("GAM keeps text alone; send no image or file block")
    return "\n\n".join(block["text"] for block in content)


class TextBlock(BaseModel):
    type: Literal["text"]
    text: str


class RetainItem(OpenBody):
    content: Annotated[
        Text,
        BeforeValidator(_joined, json_schema_input_type=str | list[TextBlock]),
        Field(description="A transcript is split into turns. Other text is stored whole."),
    ]
    timestamp: Annotated[
        Time | None, BeforeValidator(lambda value: None if value in ("unset", "") else value)
    ] = None
    context: Text = ""
    metadata: JsonObject = {}
    document_id: Annotated[Id | None, BeforeValidator(lambda id: None if id == "" else id)] = None
    tags: Tags = []
    update_mode: Literal["replace", "append"] = "replace"

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.content.strip():
            raise ValueError("content must not be blank")
        return self

    def item(self, owner_id: str, document_tags: list[str]) -> Item:
        tags = list(dict.fromkeys(self.tags + document_tags))
        if len(tags) > limits.MAX_TAGS:
            raise InvalidInputError(
                f"tags: with document_tags, past the limit of {limits.MAX_TAGS} tags."
            )
        shared: dict[str, Any] = {
            "owner_id": owner_id,
            "conversation_id": self.document_id or self._session(),
            "metadata": self.metadata | ({CONTEXT_KEY: self.context} if self.context else {}),
            "tags": tags,
        }
        turns = [
            Turn(
                user_message=said.user,
                assistant_message="\n\n".join(said.replies),
                tool_calls=said.calls,
                said_at=said.time,
                **shared,
            )
            for said in exchanges(self.content)
        ]
        return Item(
            turns=turns or [Turn(user_message=self.content, said_at=self.timestamp, **shared)],
            is_transcript=bool(turns),
            sent_at=self.timestamp,
            document_id=self.document_id,
            append=self.update_mode == "append",
        )

    def _session(self) -> str | None:
        name = self.metadata.get("session_id")
        return name if isinstance(name, str) and 0 < len(name) <= limits.MAX_ID_CHARS else None


class RetainRequest(OpenBody):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"items": [{"content": "User: I moved to Porto.\nAssistant: Lovely!"}]}]
        }
    )

    items: Annotated[list[RetainItem], Field(min_length=1, max_length=limits.MAX_BATCH_TURNS)]
    in_background: bool = Field(
        False,
        validation_alias="async",
        description="Answer once the pages are committed, without waiting for their vectors.",
    )
    document_tags: Tags = []
    operation_id: Id | None = None

    @model_validator(mode="before")
    @classmethod
    def _null_async(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("async") is None:
            return {**data, "async": False}
        return data

    def read(self, owner_id: str) -> list[Item]:
        """Takes time in step with the content's length, so run it in a thread."""
        self._check_documents()
        items, turns, copied = [], 0, 0
        for sent in self.items:
            items.append(item := sent.item(owner_id, self.document_tags))
            turns += len(item.turns)
            copied += len(item.turns) * len(
                json.dumps([item.turns[0].metadata, item.turns[0].tags], ensure_ascii=False)
            )
            if turns > MAX_TURNS:
                raise TooLargeError(f"items: past the limit of {MAX_TURNS} turns. Send fewer.")
            if copied > MAX_COPIED_CHARS:
                raise TooLargeError(
                    "items: metadata, context and tags, counted once for each turn, are past the"
                    f" limit of {MAX_COPIED_CHARS} characters."
                )
        return items

    def _check_documents(self) -> None:
        """These two are a 400 in the protocol."""
        if any(item.update_mode == "append" and not item.document_id for item in self.items):
            raise HTTPException(400, "update_mode: append needs a document_id.")
        named = [item.document_id for item in self.items if item.document_id]
        if self.in_background and len(set(named)) < len(named):
            raise HTTPException(
                400, "document_id: a duplicate in an async batch. Join the items, or drop async."
            )


class RetainResponse(BaseModel):
    success: bool
    bank_id: str
    items_count: int
    in_background: bool = Field(serialization_alias="async")
    operation_id: str | None
