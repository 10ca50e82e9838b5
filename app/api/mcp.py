"""The route that serves MCP over streamable HTTP."""

import asyncio

from fastapi import APIRouter, Response

from app.api.caller import Call, Caller

router = APIRouter()


@router.post("/mcp", include_in_schema=False)
async def post_mcp(call: Caller) -> Response:
    return await asyncio.to_thread(_exchange, call)


def _exchange(call: Call) -> Response:
    # The SDK is slow to import and large, so only a server that is asked for MCP pays for it.
    from app.api.mcp_server import HttpExchange

    return HttpExchange(call)
