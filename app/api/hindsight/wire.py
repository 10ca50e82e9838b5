"""What the protocol's requests have in common."""

from pydantic import ConfigDict

from app.api.schemas.fields import Body


class OpenBody(Body):
    """Clients send fields that are newer than this server, or that it has no use for."""

    model_config = ConfigDict(extra="allow")
