"""Checks of PostgreSQL, its extensions and GAM's schema."""

import asyncio
import os
import re
from collections.abc import Iterator

from app.config import Settings
from app.domain.errors import SetupError
from app.repository.checkup import Facts, examine
from app.repository.migrations import ENABLE_PGVECTOR, GRANT_CREATE, known_schemas
from app.repository.urls import BINDING_REPLACED, read_url
from app.runtime.doctor.findings import Finding
from app.runtime.postgres import Cluster, as_service
from app.runtime.postgres.account import command_prefix
from app.runtime.postgres.programs import GET_THE_EXTRA, MAJOR, needs_the_extra
from app.services.keyring import unguarded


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
        yield from _check_server(settings, as_service(cluster.address.url()))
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
        facts = asyncio.run(examine(url, settings.search.keyword_engine))
    except SetupError as error:
        raise SetupError(
            f"{str(error).rstrip('.')}. Check that the server runs, and the URL's every part."
        ) from None
    yield Finding("ok", f"PostgreSQL {facts.server_version} answers.")
    if read_url(url).binding_replaced:
        yield Finding("ok", BINDING_REPLACED)
    if facts.is_standby:
        yield Finding("error", "It is a read-only standby. Name the primary in GAM_DATABASE_URL.")
    if not facts.is_durable:
        text = "A crash may lose acknowledged pages. Turn on fsync and synchronous_commit."
        yield Finding("warning", text)
    if facts.engine_obstacle:
        yield Finding("error", facts.engine_obstacle)
    obstacles = [Finding("error", text) for text in facts.found.obstacles()]
    yield from obstacles or [_pgvector(facts), _schema(facts)]
    if facts.layout.sharded:
        yield Finding(
            "ok", "The tables are distributed. Before moving shards, read docs/scaling.md."
        )
    if facts.found.schema in known_schemas():
        yield from _isolation(facts)
    if cause := unguarded(settings, has_tenants=facts.has_tenants):
        yield Finding("error", cause)
    if facts.failed_jobs:
        yield Finding("warning", f"Failed enrichments: {facts.failed_jobs}. Run `gam failures`.")


def _pgvector(facts: Facts) -> Finding:
    if facts.found.is_enabled:
        return Finding("ok", f"pgvector {facts.found.pgvector} is enabled.")
    if facts.is_superuser:
        return Finding("ok", f"`gam serve` will enable pgvector {facts.found.pgvector}.")
    cause = "pgvector is not enabled, and this role may lack the right to."
    return Finding("warning", f"{cause} {ENABLE_PGVECTOR}")


def _isolation(facts: Facts) -> Iterator[Finding]:
    layout, unenforced = facts.layout, "The database does not keep owners apart"
    if facts.open_tables:
        yield Finding("warning", f"{unenforced} in {', '.join(facts.open_tables)}: `gam migrate`.")
    elif layout.is_bound or layout.can_be_confined:
        yield Finding("ok", "Row-level security keeps each statement to its owner.")
    else:
        fix = (
            "Serve through a role that is no superuser and lacks BYPASSRLS."
            if layout.sharded
            else "Make it the database's owner (ALTER DATABASE ... OWNER TO ...), let"
            " pg_database_owner use pgvector's schema, and restart GAM."
        )
        yield Finding("warning", f"{unenforced}: this role passes row-level security by. {fix}")
    if facts.grantees:
        roles = ", ".join(facts.grantees)
        yield Finding("warning", f"GAM's tables are granted to {roles}. REVOKE that, unless meant.")


def _schema(facts: Facts) -> Finding:
    schema = facts.found.schema
    if schema == known_schemas()[0]:
        return Finding("ok", f"The schema is up to date ({schema}).")
    if not facts.may_create:
        return Finding("error", f"This role may not create GAM's tables. {GRANT_CREATE}")
    if schema is None:
        return Finding("ok", "`gam serve` will create GAM's tables.")
    return Finding("warning", f"The schema is old ({schema}). Back up, then `gam migrate`.")
