"""Giving each request an id, a log line and a time, and an answer if it fails unexpectedly."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from fastapi import FastAPI
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem
from app.telemetry.logs import request_id
from app.telemetry.metrics import record_request

_HEADER = b"x-request-id"
_FIT_FOR_A_LOG = re.compile(rb"[\w.:/+=@|-]{1,128}")
_METHODS = frozenset(method.value for method in HTTPMethod)
_POLLED = frozenset({"/health", "/health/live", "/health/ready", "/metrics"})
# As nginx logs a client that left before its answer.
_CLIENT_LEFT = 499

log = logging.getLogger(__name__)


def observe(app: FastAPI) -> None:
    app.add_middleware(Observer)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        identifier = _identifier(scope)
        outside = request_id.set(identifier)
        status = None

        async def marking(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, identifier.encode())]
            await send(message)

        try:
            await self._app(scope, receive, marking)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("a request failed unexpectedly")
            # An answer already begun is left unfinished, which tells the client that it broke off.
            if status is None:
                detail = f"GAM failed unexpectedly. Its log has the cause, under {identifier}."
                await problem(500, detail)(scope, receive, marking)
            status = 500
        finally:
            _record(scope, status or _CLIENT_LEFT, time.perf_counter() - started)
            request_id.reset(outside)


def _identifier(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == _HEADER and _FIT_FOR_A_LOG.fullmatch(value):
            return str(value.decode())
    return secrets.token_hex(8)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The template, since a path may hold an owner.
    route = getattr(scope.get("route"), "path", "unrouted")
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    record_request(method, route, status, seconds)
    level = logging.DEBUG if route in _POLLED and status < 400 else logging.INFO
    fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    log.log(level, "request", extra={"fields": fields})
