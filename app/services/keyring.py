"""Who is calling: the holder of a key from the settings, of a stored key, or of a token."""

import asyncio

from app.config import Settings
from app.domain.errors import SetupError, UnauthorizedError
from app.domain.owners import EVERY_OWNER, OwnerSet
from app.repository import keys
from app.repository.database import Database
from app.services.access import Access
from app.services.keys import PREFIX, StoredKeys, digest_of
from app.services.sign_in import access_of


def unguarded(settings: Settings, *, has_tenants: bool) -> str | None:
    """Without keys in the settings, stored ones are not asked for, and tenants would mix."""
    if settings.has_keys or settings.allow_unauthenticated or not has_tenants:
        return None
    return (
        "This database has tenants' keys, but the settings have none, so every caller"
        " could read every tenant's memory. Set GAM_API_KEYS, or"
        " GAM_ALLOW_UNAUTHENTICATED=true if something else guards the port."
    )


class Keyring:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.stored = StoredKeys(database)
        self._settings, self._database = settings, database
        self._issuer = None
        if settings.jwt.issuer:
            # Its libraries take 10 MB, which only a server with sign-in should pay.
            from app.providers.issuer import Issuer

            self._issuer = Issuer(settings.jwt)
        # Found by digest, so the time that a lookup takes tells nothing of a key.
        self._configured = {
            digest_of(key.get_secret_value()): Access(manages_keys=True, caller=f"full {number}")
            for number, key in enumerate(settings.api_keys)
        }
        for number, scoped in enumerate(settings.scoped_keys):
            owners = OwnerSet.parse(scoped.owners) if scoped.owners else EVERY_OWNER
            self._configured[digest_of(scoped.key.get_secret_value())] = Access(
                owners, OwnerSet() if scoped.read_only else owners, caller=f"scoped {number}"
            )

    async def access(self, key: str | None) -> Access:
        if not self._settings.has_keys:
            return Access()
        if not key:
            raise UnauthorizedError("A key is required. Send it as `Authorization: Bearer KEY`.")
        if access := self._configured.get(digest_of(key)):
            return access
        if key.startswith(PREFIX):
            return await self.stored.access(key)
        if self._issuer and key.count(".") == 2:
            return access_of(await self._issuer.claims(key), self._settings.jwt)
        raise UnauthorizedError("The key in the Authorization header is not known.")

    async def refuse_to_serve_unguarded(self) -> None:
        async with self._database.connection() as db:
            if cause := unguarded(self._settings, has_tenants=await keys.any_stored(db)):
                raise SetupError(cause)

    async def watch(self) -> None:
        """Keep up with revocations, and with the issuer's signing keys."""
        await asyncio.gather(self.stored.watch(), *([self._issuer.watch()] if self._issuer else []))
