"""What log lines look like. They hold no memory text, so never an exception's message."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from app.config import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# Other libraries put an exception's message, or what they were sent, into their own lines.
_QUOTE_NOTHING = frozenset({"app", "uvicorn", "alembic", "apscheduler", "huggingface_hub"})


def configure_logging(settings: Settings) -> None:
    """Lines go to standard error. Add named values to one with `extra={"fields": {...}}`."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if settings.log_format == "json" else TextLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("app").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps({"logger": record.name, "pid": record.process, **_entry(record)})


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        stack = entry.pop("stack", None)
        words = [entry.pop("time"), entry.pop("level").upper(), entry.pop("message")]
        line = " ".join([*words, *(f"{name}={value}" for name, value in entry.items())])
        return f"{line}\n{stack}" if stack else line


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    trusted = record.name.partition(".")[0] in _QUOTE_NOTHING
    withheld = f"{record.name} reported a problem at {record.filename}:{record.lineno}"
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "message": record.getMessage() if trusted else withheld,
        **getattr(record, "fields", {}),
    }
    if current := request_id.get():
        entry["request_id"] = current
    if record.exc_info and (error := record.exc_info[1]):
        entry["error"] = type(error).__name__
        if sqlstate := getattr(error, "sqlstate", None):
            entry["sqlstate"] = sqlstate
        entry["stack"] = "".join(_stack(error, set())).rstrip()
    return entry


def _stack(error: BaseException, seen: set[int]) -> Iterator[str]:
    """The type and frames of an error, then of each that led to it."""
    seen.add(id(error))
    yield f"{type(error).__module__}.{type(error).__qualname__}\n"
    yield from traceback.format_tb(error.__traceback__)
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for cause in (*members, error.__cause__ or error.__context__):
        if cause is not None and id(cause) not in seen:
            yield "caused by "
            yield from _stack(cause, seen)
