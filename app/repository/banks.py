"""An owner as the Hindsight protocol sees it."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from app.repository.database import Connection, owner_key, to_json


class Profile(NamedTuple):
    name: str | None
    mission: str | None
    disposition: Mapping[str, int]


async def exists(connection: Connection, owner_id: str) -> bool:
    found = await connection.fetchval(
        "SELECT true FROM owners WHERE owner = $1", owner_key(owner_id)
    )
    return bool(found)


async def save(connection: Connection, owner_id: str, change: Profile) -> Profile:
    """Create the owner if need be. What `change` leaves out keeps its value."""
    [(name, mission, disposition)] = await connection.fetch(
        """
        INSERT INTO owners (owner, name, display_name, mission, disposition)
        VALUES ($1, $2, $3, nullif($4, ''), $5)
        ON CONFLICT (owner) DO UPDATE SET
            display_name = coalesce($3, owners.display_name),
            mission = nullif(coalesce($4, owners.mission), ''),
            disposition = coalesce(owners.disposition, '{}') || excluded.disposition
        RETURNING display_name, mission, disposition
        """,
        owner_key(owner_id),
        owner_id,
        change.name,
        change.mission,
        to_json(change.disposition),
    )
    return Profile(name, mission, json.loads(disposition))
