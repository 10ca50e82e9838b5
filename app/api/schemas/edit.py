"""What `PATCH /pages/{page_id}` takes."""

from typing import Any, ClassVar, Self

from pydantic import ConfigDict, Field, model_validator

from app.api.schemas.fields import Body, JsonObject, Tags, Text, Title
from app.api.schemas.memorize import OwnerField, WaitField


class EditRequest(Body):
    """A field that is left out keeps its value."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "user_message": "I live in Porto."}]}
    )
    takes_null: ClassVar = {"in_profile"}

    owner_id: OwnerField = None
    text: Text | None = Field(None, description="Of a note.")
    title: Title | None = Field(None, description="Empty for none.")
    user_message: Text | None = None
    assistant_message: Text | None = None
    tags: Tags | None = None
    metadata: JsonObject | None = None
    in_profile: bool | None = Field(None, description="Null leaves it to GAM again.")
    wait: WaitField = False

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changes():
            raise ValueError("give a field to change, such as text, user_message or tags")
        if self.text is not None and self.user_message is not None:
            raise ValueError("give text for a note or user_message for a turn, and not both")
        return self

    def changes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set - {"owner_id", "wait"}}
