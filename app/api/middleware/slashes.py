"""Redirects that hold behind a proxy, whose scheme, name and path prefix GAM does not know."""

from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class RelativeRedirects:
    """The router sends a path with trailing slashes to the one without, by a whole URL."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("raw_path", b"").endswith(b"/"):
            return await self._app(scope, receive, send)
        # Many MCP clients follow no redirect.
        if scope["path"] == "/mcp/":
            scope.update(path="/mcp", raw_path=b"/mcp")

        async def relative(message: Message) -> None:
            if message.get("status") == 307:
                path = scope["raw_path"].decode("latin-1")
                slashes = len(path) - len(path.rstrip("/"))
                target = "../" * slashes + path.rstrip("/").rpartition("/")[2]
                headers = MutableHeaders(scope=message)
                query = urlsplit(headers["location"]).query
                headers["location"] = f"{target}?{query}" if query else target
            await send(message)

        return await self._app(scope, receive, relative)
