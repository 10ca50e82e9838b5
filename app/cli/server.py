"""The commands that run the service or change its database."""

import asyncio
from typing import Annotated

import typer

from app.cli.starting import checked_settings
from app.domain.errors import SetupError


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 5000,
    workers: Annotated[int, typer.Option(min=1, help="How many processes serve.")] = 1,
) -> None:
    """Run the service."""
    settings = checked_settings()

    from app.runtime import serving

    serving.serve(settings, host, port, workers)


def migrate() -> None:
    """Bring the database's schema up to date. `serve` does this too."""
    from app.repository import migrations
    from app.runtime.wiring import with_database

    with with_database(checked_settings()) as settings:
        assert settings.database_url
        asyncio.run(migrations.migrate(settings.database_url.get_secret_value()))
    typer.echo("The database is up to date.")


def distribute(
    shards: Annotated[
        int, typer.Option(min=1, max=1024, help="How many parts the owners are hashed into.")
    ] = 32,
) -> None:
    """Shard the database by owner over a Citus cluster. It is safe to repeat."""
    from app.repository import migrations

    if not (url := checked_settings().database_url):
        raise SetupError("Set GAM_DATABASE_URL to the coordinator of a Citus cluster.")
    asyncio.run(migrations.migrate(url.get_secret_value(), shards=shards))
    typer.echo("The database is distributed and up to date.")


def worker(
    host: Annotated[str, typer.Option(help="The address for --port.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve /health and /metrics here.")
    ] = None,
) -> None:
    """Do background work alone: vectors, abstracts and cleanup."""
    settings = checked_settings()

    from app.runtime import serving

    serving.work(settings, host, port)
