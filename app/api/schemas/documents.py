"""What `/documents` takes."""

import json
from typing import Annotated, Any, Self

from fastapi import UploadFile
from pydantic import BeforeValidator, Field, model_validator

from app.api.schemas.fields import Body, Id, JsonObject, Tags, Time, Title
from app.api.schemas.memorize import OwnerField, TurnBody, WaitField, within_limits
from app.domain.limits import MAX_ID_CHARS
from app.services.storing.sending import Sending


def _from_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError("is not valid JSON") from None


def _one_file(value: Any) -> Any:
    if isinstance(value, str | list):
        raise ValueError(
            "must be a file, given once and with a filename, as by curl -F file=@a.pdf"
        )
    return value


class DocumentForm(Body):
    owner_id: OwnerField = None
    file: Annotated[UploadFile, BeforeValidator(_one_file)] = Field(
        description="PDF, Word, PowerPoint, Excel, HTML, CSV, TSV or text."
    )
    document_id: Id | None = Field(
        None, description="Left out, the file's name. Sending it again leaves the new version."
    )
    title: Title | None = Field(None, description="Left out, the file's name.")
    tags: Tags = Field([], description="Repeat the field for each tag.")
    metadata: Annotated[JsonObject, BeforeValidator(_from_json)] = Field({}, description="As JSON.")
    in_profile: bool | None = Field(None, description="Left out, GAM decides.")
    timestamp: Time | None = Field(None, description="When it was written. Left out, now.")
    encoding: Id = Field("utf-8", description="For a text file that does not declare its encoding.")
    wait: WaitField = False

    @property
    def name(self) -> str:
        return self.file.filename or ""

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if len(self.name) > MAX_ID_CHARS or "\0" in self.name:
            raise ValueError(f"file: its name has a NUL, or more than {MAX_ID_CHARS} characters")
        if not (self.name or self.document_id):
            raise ValueError("document_id: required, since the file has no name")
        return self

    def sending(self, text: str) -> Sending:
        """Its time grows with the text."""
        # Not validated again, since a file may hold more text than a JSON field.
        note = TurnBody.model_construct(
            text=text,
            document_id=self.document_id or self.name,
            title=self.title or self.name,
            **self.model_dump(include={"tags", "metadata", "in_profile", "timestamp"}),
        )
        [sending] = within_limits([note.sending()], "file")
        return sending
