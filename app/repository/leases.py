"""Letting one replica at a time do a recurring chore."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.repository.database import Database

_CLEANUP_LOCK = 0x67616D03


@asynccontextmanager
async def cleanup_turn(database: Database) -> AsyncIterator[bool]:
    """True if no other replica is cleaning up. A pooler keeps only a transaction's locks."""
    async with database.transaction() as connection:
        yield await connection.fetchval("SELECT pg_try_advisory_xact_lock($1)", _CLEANUP_LOCK)
