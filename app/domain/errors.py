"""What can go wrong, in the domain's terms. Each message names the cause and, if known, the fix."""


class GamError(Exception):
    """An expected failure, whose message is fit to show to a user."""


class SetupError(GamError):
    """A setting, the database or a model is not usable, so GAM cannot start."""


class InvalidInputError(GamError):
    """The request cannot be carried out as written."""


class TooLargeError(GamError):
    """The request is past a stated size limit."""


class UnauthorizedError(GamError):
    """The key is missing or unknown."""


class ForbiddenError(GamError):
    """The caller may not do this, or not to this owner."""


class NotFoundError(GamError):
    """What the request names does not exist."""


class ConflictError(GamError):
    """An id or key is already taken by other content."""


class BusyError(GamError):
    """A limit on rate or on requests in flight was reached."""


class UnavailableError(GamError):
    """The database cannot be reached for now."""


class ProviderError(GamError):
    """A model provider failed. The message holds no memory text and no key."""

    def __init__(
        self, message: str, *, retry_after: float | None = None, refused: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        # Waiting will not help. If a probe is refused too, a setting is wrong; if not, the text is.
        self.refused = refused


def safe_message(error: Exception) -> str:
    """A foreign error's message may quote memory text, so only its kind is told."""
    if isinstance(error, GamError):
        return str(error)
    sqlstate = getattr(error, "sqlstate", None)
    return f"{type(error).__name__} (SQLSTATE {sqlstate})" if sqlstate else type(error).__name__
