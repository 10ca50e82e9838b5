"""Runs migrations on the connection that GAM hands over, or on `GAM_DATABASE_URL`."""

import asyncio

from alembic import context
from sqlalchemy import Connection

from app.config import load_settings
from app.repository.migrations import VERSION_TABLE, on_connection


def run(connection: Connection) -> None:
    context.configure(connection=connection, version_table=VERSION_TABLE)
    with context.begin_transaction():
        context.run_migrations()


if connection := context.config.attributes.get("connection"):
    run(connection)
elif url := load_settings().database_url:
    asyncio.run(on_connection(url.get_secret_value(), run))
else:
    raise SystemExit("Set GAM_DATABASE_URL, or use `gam migrate` for the private database.")
