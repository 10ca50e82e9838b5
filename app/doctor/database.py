"""Checks of PostgreSQL, its extensions and GAM's schema."""

import asyncio
import os
import re
from collections.abc import Iterator

from app.config import Settings
from app.doctor.findings import Finding
from app.errors import SetupError
from app.repository import pgvector
from app.repository.checkup import Facts, examine, known_schemas
from app.repository.private import Cluster
from app.repository.private.account import command_prefix
from app.repository.private.programs import GET_THE_EXTRA, MAJOR, needs_the_extra


def check_database(settings: Settings) -> Iterator[Finding]:
    if settings.database_url:
        yield from _check_server(settings, settings.database_url.get_secret_value())
        return
    cluster = Cluster(settings.data_dir)
    try:
        cluster.check_version()
        running = cluster.pid() is not None
        nearest = next(path for path in (cluster.home, *cluster.home.parents) if path.exists())
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}. Change GAM_DATA_DIR.") from None
    if running:
        yield Finding("ok", f"The private PostgreSQL runs on {cluster.data}.")
        yield Finding("ok", f"Its address is {_without_password(cluster.address.url())}")
        yield from _check_server(settings, cluster.address.url())
        return
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise SetupError(f"{nearest} is no folder that GAM can write to. Change GAM_DATA_DIR.")
    if needs_the_extra() and not (settings.cache_dir / f"postgresql-{MAJOR}").exists():
        raise SetupError(f"No PostgreSQL {MAJOR} with pgvector was found: {GET_THE_EXTRA}")
    # Raises if this is root, and PostgreSQL cannot be given another account.
    command_prefix()
    action = "start" if cluster.data.exists() else "create"
    yield Finding("ok", f"`gam serve` will {action} a private PostgreSQL in {cluster.data}.")


def _without_password(url: str) -> str:
    return re.sub(r"(?<=://)(\w+):\w+@", r"\1@", url)


def _check_server(settings: Settings, url: str) -> Iterator[Finding]:
    try:
        facts = asyncio.run(examine(url))
    except SetupError as error:
        raise SetupError(
            f"{str(error).rstrip('.')}. Check that the server runs, and the URL's every part."
        ) from None
    yield Finding("ok", f"PostgreSQL {facts.server_version} answers.")
    if facts.encoding != "UTF8":
        yield Finding("error", f"Its encoding is {facts.encoding}. Make one with ENCODING 'UTF8'.")
    if facts.is_standby:
        yield Finding("error", "It is a read-only standby. Name the primary in GAM_DATABASE_URL.")
    if not facts.is_durable:
        text = "A crash may lose acknowledged pages. Turn on fsync and synchronous_commit."
        yield Finding("warning", text)
    yield _pgvector(facts)
    engine = settings.search.keyword_engine
    if engine not in ("builtin", "auto", *facts.extensions_offered):
        fix = "Install it on the PostgreSQL server, or unset GAM_SEARCH__KEYWORD_ENGINE."
        yield Finding("error", f"{engine} is missing. {fix}")
    yield _schema(facts)
    if facts.failed_jobs:
        yield Finding("warning", f"Failed enrichments: {facts.failed_jobs}. Run `gam failures`.")


def _pgvector(facts: Facts) -> Finding:
    version = facts.pgvector_enabled or facts.pgvector_offered
    if version is None:
        return Finding("error", "pgvector is missing. Install it on the PostgreSQL server.")
    if pgvector.is_too_old(version):
        fix = f"Install {pgvector.OLDEST} or later, then: ALTER EXTENSION vector UPDATE"
        return Finding("error", f"pgvector {version} is too old. {fix}")
    if facts.pgvector_enabled:
        return Finding("ok", f"pgvector {version} is enabled.")
    if facts.is_superuser:
        return Finding("ok", f"`gam serve` will enable pgvector {version}.")
    return Finding(
        "warning",
        "pgvector is not enabled, and this role may lack the right to. As a superuser, run this"
        " in GAM's database: CREATE EXTENSION vector",
    )


def _schema(facts: Facts) -> Finding:
    current, *older = known_schemas()
    if facts.schema == current:
        return Finding("ok", f"The schema is up to date ({current}).")
    if facts.schema is not None and facts.schema not in older:
        return Finding("error", f"A newer GAM wrote the schema ({facts.schema}). Upgrade GAM.")
    if not facts.may_create:
        fix = "GRANT CREATE, USAGE ON SCHEMA public TO the role."
        return Finding("error", f"This role may not create GAM's tables. {fix}")
    if facts.schema is None:
        return Finding("ok", "`gam serve` will create GAM's tables.")
    return Finding("warning", f"The schema is old ({facts.schema}). Back up, then `gam migrate`.")
