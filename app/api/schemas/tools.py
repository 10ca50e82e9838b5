"""What the tool routes take and give."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from app.api.schemas.fields import Body, Id, QueryString

ToolFormat = Literal["chat", "responses", "anthropic"]


def _format(name: str) -> str:
    name = name.lower().replace("-", "_").removeprefix("openai_")
    return "chat" if name in ("openai", "chat_completions") else name


class ToolsQuery(QueryString):
    format: Annotated[
        ToolFormat,
        BeforeValidator(_format),
        Field(description="OpenAI's Chat Completions or Responses API, or Anthropic's Messages."),
    ] = "chat"
    strict: Annotated[bool, Field(description="Schemas that are valid in strict mode.")] = False
    include: Annotated[
        Literal["profile"] | None, Field(description="A tool that is listed only when asked for.")
    ] = None


class Function(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]
    strict: bool | None = None


class ChatTool(BaseModel):
    type: Literal["function"]
    function: Function


class ResponsesTool(Function):
    type: Literal["function"]


class AnthropicTool(BaseModel):
    name: str
    description: str
    input_schema: dict[str, Any]
    strict: bool | None = None


ToolDefinition = ChatTool | ResponsesTool | AnthropicTool


class ToolExecution(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "gam_research",
                    "arguments": '{"owner_id": "user-1", "query": "Where do I live?"}',
                }
            ]
        }
    )

    name: Id
    arguments: Annotated[
        Any,
        WithJsonSchema(
            {"anyOf": [{"type": "string"}, {"type": "object", "additionalProperties": True}]}
        ),
        Field(description="As the model gave them: an object, or its JSON text."),
    ] = None


class ToolOutput(BaseModel):
    content: Annotated[str, Field(description="For the model.")]
    metadata: Annotated[dict[str, Any], Field(description="For the application.")]


class ToolResult(ToolOutput):
    success: bool
    error: str | None


class ToolMessage(ToolOutput):
    role: Literal["tool"]


class ToolError(BaseModel):
    error: str
