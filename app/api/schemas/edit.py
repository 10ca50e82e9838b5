"""What `PATCH /pages/{page_id}` takes."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import ConfigDict, Field, model_validator

from app.api.schemas.fields import Body, JsonObject, Tags, Text, Time, Title, Whole
from app.api.schemas.memorize import OwnerField, ToolCallBody, WaitField
from app.domain import limits
from app.domain.pages import Message, Role, ToolCall

_NOT_CHANGES = {"owner_id", "version", "wait"}


class MessageBody(Body):
    """As a page gives it."""

    role: Role
    content: Text = ""
    name: Annotated[Text | None, Field(description="The speaker.")] = None
    tool_calls: list[ToolCallBody] = []
    timestamp: Time | None = None

    def message(self) -> Message:
        calls = [ToolCall(**vars(call)) for call in self.tool_calls]
        return Message(self.role, self.content, self.name or None, calls, self.timestamp)


class EditRequest(Body):
    """A field that is left out keeps its value."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "user_message": "I live in Porto."}]}
    )
    takes_null: ClassVar = {"in_profile"}

    owner_id: OwnerField = None
    text: Text | None = Field(None, description="A note's new text.")
    title: Title | None = Field(
        None,
        description="An empty string removes the title. In a document, every page gets the new"
        " title and a new `version`.",
    )
    user_message: Text | None = None
    assistant_message: Text | None = Field(
        None,
        description="If the page has several replies, this may change only one of them. Send"
        " `messages` to change more.",
    )
    messages: list[MessageBody] | None = Field(
        None, max_length=limits.MAX_MESSAGES, description="Replaces all the page's messages."
    )
    tags: Tags | None = None
    metadata: JsonObject | None = None
    in_profile: bool | None = Field(
        None, description="True pins the page to the profile, false keeps it out, and null resets."
    )
    version: Whole | None = Field(
        None, description="The version that you read. If the page has changed since, a 409."
    )
    wait: WaitField = False

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_fields_set - _NOT_CHANGES:
            raise ValueError("give a field to change, such as text, user_message or tags")
        if self.text is not None and self.user_message is not None:
            raise ValueError("give text for a note or user_message for a turn, and not both")
        both = self.model_fields_set & {"text", "user_message", "assistant_message"}
        if self.messages is not None and both:
            raise ValueError(f"messages and {min(both)} were given together; give one of them")
        return self

    def changes(self) -> dict[str, Any]:
        changes = {name: getattr(self, name) for name in self.model_fields_set - _NOT_CHANGES}
        if self.messages is not None:
            changes["messages"] = [one.message() for one in self.messages]
        return changes
