"""Who is calling, and whose memories they may read or change."""

import hashlib
import hmac
import re
from dataclasses import dataclass, replace

from app.config import Settings
from app.domain.errors import ForbiddenError, InvalidInputError, UnauthorizedError
from app.domain.limits import MAX_ID_CHARS


@dataclass(frozen=True)
class Access:
    # None for every owner.
    owners: frozenset[str] | None = None
    read_only: bool = False
    pinned: str | None = None
    # What pinned it, in words for an error.
    pinned_by: str = ""
    # Tells keys apart without holding one.
    key_number: int | None = None

    def pin(self, owner_id: str, by: str) -> "Access":
        """Every pin comes here: a header's, a query string's and a command's."""
        if not 1 <= len(owner_id) <= MAX_ID_CHARS or re.search("[\0\ud800-\udfff]", owner_id):
            raise InvalidInputError(
                f"{by}: must be UTF-8 text of 1 to {MAX_ID_CHARS} characters, with no NUL."
            )
        self._require_owner(owner_id)
        return replace(self, owners=frozenset([owner_id]), pinned=owner_id, pinned_by=by)

    def reading(self, owner_id: str | None, field: str = "owner_id") -> str:
        """The owner that a request is about, once it is known to be allowed."""
        if owner_id is None:
            if self.pinned is None:
                raise InvalidInputError(f"{field}: required. Give it, or the X-GAM-Owner header.")
            return self.pinned
        self._require_owner(owner_id, field)
        return owner_id

    def writing(self, owner_id: str | None, field: str = "owner_id") -> str:
        self.require_write()
        return self.reading(owner_id, field)

    def covering(self, owner_id: str | None) -> frozenset[str] | None:
        """For a request whose owner is optional: that one, or else all that are allowed."""
        return self.owners if owner_id is None else frozenset([self.reading(owner_id)])

    def require_write(self) -> None:
        if self.read_only:
            raise ForbiddenError("This key may only read.")

    def _require_owner(self, owner_id: str, field: str = "owner_id") -> None:
        if self.owners is None or owner_id in self.owners:
            return
        if self.pinned is not None:
            raise ForbiddenError(f"{field}: differs from {self.pinned_by}. Leave it out.")
        raise ForbiddenError(f"{field}: this key is limited to other owners.")


class Keyring:
    def __init__(self, settings: Settings) -> None:
        grants = [(key, None, False) for key in settings.api_keys] + [
            (scoped.key, scoped.owners and frozenset(scoped.owners), scoped.read_only)
            for scoped in settings.scoped_keys
        ]
        self._grants = [
            (_digest(key.get_secret_value()), Access(owners or None, read_only, key_number=number))
            for number, (key, owners, read_only) in enumerate(grants)
        ]

    def access(self, key: str | None) -> Access:
        if not self._grants:
            return Access()
        if not key:
            raise UnauthorizedError("A key is required. Send it as `Authorization: Bearer KEY`.")
        # Digests have one length, and every key is compared, so the time tells nothing.
        offered = _digest(key)
        found = [access for known, access in self._grants if hmac.compare_digest(known, offered)]
        if not found:
            raise UnauthorizedError("The key in the Authorization header is not known.")
        return found[0]


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
