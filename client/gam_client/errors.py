"""What a call can raise. All are `GamError`s."""


class GamError(Exception):
    pass


class UnreachableError(GamError):
    """The connection failed, or broke before the answer was whole."""


class TimedOutError(UnreachableError):
    """The server did not answer in time."""


class InvalidResponseError(GamError):
    """The answer is not one that GAM gives."""


class StatusError(GamError):
    """The server refused. `detail` names the cause."""

    def __init__(self, status: int, detail: str, retry_after: float | None = None) -> None:
        super().__init__(status, detail, retry_after)
        self.status = status
        self.detail = detail
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"


class InvalidRequestError(StatusError):
    """400, 413, 415 or 422."""


class UnauthorizedError(StatusError):
    """401: the key is missing or unknown."""


class ForbiddenError(StatusError):
    """403: the key may not do this."""


class NotFoundError(StatusError):
    """404."""


class ConflictError(StatusError):
    """409: the idempotency key or operation id is taken, or the page has another version."""


class BusyError(StatusError):
    """429."""


class ServerError(StatusError):
    """500 and above."""
