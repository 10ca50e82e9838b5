"""A typed client for GAM, long-term memory for AI agents."""

from gam_client._async import AsyncGamClient
from gam_client._sync import GamClient
from gam_client.errors import (
    BusyError,
    ConflictError,
    ForbiddenError,
    GamError,
    InvalidRequestError,
    InvalidResponseError,
    NotFoundError,
    ServerError,
    StatusError,
    TimedOutError,
    UnauthorizedError,
    UnreachableError,
)
from gam_client.models import Item, Research, Step, ToolCall, Turn

__all__ = [
    "AsyncGamClient",
    "BusyError",
    "ConflictError",
    "ForbiddenError",
    "GamClient",
    "GamError",
    "InvalidRequestError",
    "InvalidResponseError",
    "Item",
    "NotFoundError",
    "Research",
    "ServerError",
    "StatusError",
    "Step",
    "TimedOutError",
    "ToolCall",
    "Turn",
    "UnauthorizedError",
    "UnreachableError",
]
