"""The routes that list the tools and run them.

They read their own bodies, so that every fault in one gets the 400 that is meant for the model.
"""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ValidationError

from app.api.caller import Call, Caller
from app.api.problems import describe
from app.api.schemas.tools import (
    ToolDefinition,
    ToolError,
    ToolExecution,
    ToolMessage,
    ToolResult,
    ToolsQuery,
)
from app.api.tools.calling import call_tool, json_object
from app.api.tools.definitions import TOOLS, Tool, offered
from app.api.tools.formats import definition
from app.errors import ConflictError, InvalidInputError

router = APIRouter(tags=["tools"])


def _documented(request: type[BaseModel], done: type[BaseModel], fault: type[BaseModel]) -> Any:
    schema = request.model_json_schema(ref_template="#/components/schemas/{model}")
    body = {"application/json": {"schema": schema}}
    return {
        "response_model": done,
        "responses": {400: {"model": fault, "description": "Show `error` to the model."}},
        "openapi_extra": {"requestBody": {"required": True, "content": body}},
    }


@router.get(
    "/tools", operation_id="listTools", summary="List the tools", response_model_exclude_none=True
)
async def get_tools(query: Annotated[ToolsQuery, Query()], call: Caller) -> list[ToolDefinition]:
    """Under `X-GAM-Owner`, the schemas leave `owner_id` out."""
    tools = offered(call.access)
    return [definition(tool, call, query.format, strict=query.strict) for tool in tools]


@router.post(
    "/tools/execute",
    operation_id="executeTool",
    summary="Run a model's call of any tool",
    **_documented(ToolExecution, ToolResult, ToolResult),
)
async def post_execute(request: Request, call: Caller) -> Response:
    try:
        execution = _execution(await request.body())
        output = await call_tool(call, execution.name, execution.arguments)
    except (InvalidInputError, ConflictError) as error:
        return _json(ToolResult(success=False, content="", error=str(error), metadata={}), 400)
    return _json(ToolResult(success=True, error=None, **vars(output)))


def _execution(body: bytes) -> ToolExecution:
    try:
        return ToolExecution.model_validate(json_object(body, "body"))
    except ValidationError as error:
        raise InvalidInputError(f"{describe(error.errors())}. Send name and arguments.") from None


async def _message(name: str, request: Request, call: Call) -> Response:
    try:
        output = await call_tool(call, name, await request.body())
    except (InvalidInputError, ConflictError) as error:
        return _json(ToolError(error=str(error)), 400)
    return _json(ToolMessage(role="tool", **vars(output)))


def _json(body: BaseModel, status: int = 200) -> Response:
    return Response(body.model_dump_json(), status, media_type="application/json")


def _endpoint(tool: Tool) -> Callable[[Request, Call], Awaitable[Response]]:
    async def post_tool(request: Request, call: Caller) -> Response:
        return await _message(tool.name, request, call)

    return post_tool


# A route for each, so that a generated client knows each tool's arguments.
for _tool in TOOLS:
    router.post(
        f"/v1/tools/{_tool.short_name}",
        operation_id=f"{_tool.short_name}Tool",
        summary=f"{_tool.title}, as a tool",
        description=_tool.description,
        **_documented(_tool.request, ToolMessage, ToolError),
    )(_endpoint(_tool))


@router.post("/v1/tools/{name}", include_in_schema=False)
async def post_other_name(name: str, request: Request, call: Caller) -> Response:
    """A tool's full name, or an unknown one."""
    return await _message(name, request, call)
