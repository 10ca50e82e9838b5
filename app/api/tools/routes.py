"""The routes that list the tools and run them, also over MCP.

They read their own bodies, so that every fault in one gets the 400 that is meant for the model.
"""

import asyncio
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
from app.api.tools.arguments import json_object
from app.api.tools.calling import call_tool
from app.api.tools.definitions import TOOLS, offered
from app.api.tools.formats import definition
from app.domain.errors import ConflictError, InvalidInputError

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
    tools = [t for t in offered(call.access) if not t.optional or t.short_name == query.include]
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


def _json(body: BaseModel, status: int = 200) -> Response:
    return Response(body.model_dump_json(), status, media_type="application/json")


async def post_tool(request: Request, call: Caller) -> Response:
    name = request.scope["path"].rpartition("/")[2]
    try:
        output = await call_tool(call, name, await request.body())
    except (InvalidInputError, ConflictError) as error:
        return _json(ToolError(error=str(error)), 400)
    return _json(ToolMessage(role="tool", **vars(output)))


# A route for each, so that a generated client knows each tool's arguments.
for _tool in TOOLS:
    router.post(
        f"/v1/tools/{_tool.short_name}",
        operation_id=f"{_tool.short_name}Tool",
        summary=f"{_tool.title}, as a tool",
        description=_tool.description,
        **_documented(_tool.request, ToolMessage, ToolError),
    )(post_tool)
# For a tool's full name, or an unknown one.
router.post("/v1/tools/{name}", include_in_schema=False)(post_tool)


@router.post("/mcp", include_in_schema=False)
async def post_mcp(call: Caller) -> Response:
    return await asyncio.to_thread(_exchange, call)


def _exchange(call: Call) -> Response:
    # The SDK is slow to import and large, so only a server that is asked for MCP pays for it.
    from app.api.tools.mcp import HttpExchange

    return HttpExchange(call)
