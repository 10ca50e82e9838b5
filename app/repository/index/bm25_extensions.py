"""BM25 by a PostgreSQL extension, in place of the built-in one.

An extension indexes GAM's own terms, each hashed with its owner into a number. So text is read by
the same rules whichever engine scores it, and a query can match no other owner's rows.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import asyncpg

from app.domain.errors import SetupError
from app.repository import sharding
from app.repository.index.postings import ENTRY
from app.repository.privacy import across_owners
from app.repository.store import Connection, Store, owner_key

_ENGINE_LOCK = 0x67616D04


@dataclass(frozen=True)
class Extension:
    name: str
    create_index: str
    # The rows of `keyword_texts` that best match the words $1, each with its `score`.
    select: str
    # Terms are hashed to below this.
    vocabulary: int = 2**60
    # The setting that caps how many rows its index gives, if there is one.
    cap: str | None = None
    # A schema that its searches need on the search path.
    schema: str | None = None
    # The series of releases that have this interface, where others are known to differ.
    series: tuple[str, ...] = ()


EXTENSIONS = {
    extension.name: extension
    for extension in (
        Extension(
            "pg_textsearch",
            "CREATE INDEX keyword_texts_bm25 ON keyword_texts USING bm25 (words)"
            " WITH (text_config = 'simple', k1 = 0.9, b = 0.4)",
            """
            SELECT *, -(words <@> to_bm25query($1, 'keyword_texts_bm25')) AS score
            FROM keyword_texts ORDER BY words <@> to_bm25query($1, 'keyword_texts_bm25')
            LIMIT {limit}
            """,
        ),
        Extension(
            "pg_search",
            "CREATE INDEX keyword_texts_bm25 ON keyword_texts USING bm25 (key, words)"
            " WITH (key_field = 'key')",
            """
            SELECT *, pdb.score(key) AS score FROM keyword_texts
            WHERE words ||| $1::text ORDER BY score DESC LIMIT {limit}
            """,
        ),
        # Written from its source, and never run. It takes terms as vocabulary ids, and its index
        # keeps a count for every id up to the largest.
        Extension(
            "vchord_bm25",
            """
            ALTER TABLE keyword_texts ADD bag bm25_catalog.bm25vector GENERATED ALWAYS AS
                (string_to_array(words, ' ')::integer[]::bm25_catalog.bm25vector) STORED;
            CREATE INDEX keyword_texts_bm25 ON keyword_texts USING bm25 (bag bm25_catalog.bm25_ops)
            """,
            """
            SELECT owner, passage, part, -distance AS score FROM (
                SELECT owner, passage, part, bag <&> bm25_catalog.to_bm25query(
                    'keyword_texts_bm25',
                    string_to_array($1, ' ')::integer[]::bm25_catalog.bm25vector
                ) AS distance
                FROM keyword_texts ORDER BY distance LIMIT {limit}
            ) AS ranked
            """,
            vocabulary=2**22,
            cap="bm25_catalog.bm25_limit",
            # It looks up its own type by a bare name each time that it reads a query.
            schema="bm25_catalog",
            # 0.1 makes a vector only from text, and the source after 0.3.0 has no bm25vector.
            series=("0.2", "0.3"),
        ),
    )
}

_WORD = "(('x' || left(md5({owner}::text || term), 15))::bit(60)::bigint % {vocabulary})::text"


_ALL_ENTRIES = f"""
    SELECT owner, ('x' || encode(substring(entries FROM at + 1 FOR 4), 'hex'))::bit(32)::integer,
           get_byte(entries, at + 5), term, get_byte(entries, at + 4)
    FROM postings, generate_series(0, length(entries) - 1, {ENTRY.itemsize}) AS at
"""
# A replica that was started with another engine has stored passages since.
_LAGS = """
    SELECT (SELECT count(*) FROM passages WHERE terms > 0) > (SELECT count(*) FROM keyword_texts)
"""
_EXTEND_PATH = (
    "SELECT set_config('search_path', current_setting('search_path') || ', ' || $1, true)"
)


def appending(extension: str, entries: str) -> str:
    """Fills the table from rows of owner, passage, part, term and count."""
    word = _WORD.format(owner="owner", vocabulary=EXTENSIONS[extension].vocabulary)
    return f"""
        INSERT INTO keyword_texts (owner, passage, part, words)
        SELECT owner, passage, part, rtrim(string_agg(repeat({word} || ' ', count), ''))
        FROM ({entries}) AS entries (owner, passage, part, term, count)
        GROUP BY owner, passage, part ON CONFLICT DO NOTHING
    """


async def in_use(connection: Connection) -> str | None:
    name: str | None = await connection.fetchval(
        "SELECT value FROM shared_state WHERE name = 'keywords'"
    )
    return name


async def obstacle(connection: Connection, setting: str) -> str | None:
    """Why the engine that the setting names cannot be used here, and what to do."""
    if not (name := await _named(connection, setting)):
        return None
    extension, unset = EXTENSIONS[name], "unset GAM_SEARCH__KEYWORD_ENGINE"
    if await sharding.is_sharded(connection):
        return f"{name} cannot be used on Citus. For the built-in engine, {unset}."
    [(version, may_use, role)] = await connection.fetch(
        """
        SELECT coalesce(installed_version, default_version),
               has_schema_privilege(to_regnamespace($2), 'USAGE'), quote_ident(current_user)
        FROM (SELECT) AS one LEFT JOIN pg_available_extensions ON name = $1
        """,
        name,
        extension.schema,
    )
    if version is None:
        return f"{name} is missing. Install it on the PostgreSQL server, or {unset}."
    if extension.series and version.rpartition(".")[0] not in extension.series:
        known = " or ".join(f"{series}.x" for series in extension.series)
        return f"{name} {version} is not supported. Install {known}, or {unset}."
    if may_use is False:
        return (
            f"This role may not use {name}. As an administrator:"
            f" GRANT USAGE ON SCHEMA {extension.schema} TO {role}"
        )
    return None


async def adopt(connection: Connection, setting: str) -> str | None:
    """Set up the engine that the setting names. None is the built-in. Needs a transaction."""
    await connection.execute("SELECT pg_advisory_xact_lock($1)", _ENGINE_LOCK)
    if cause := await obstacle(connection, setting):
        raise SetupError(cause)
    extension = await _named(connection, setting)
    try:
        if extension != await in_use(connection):
            await _switch_to(connection, extension)
        elif extension and await connection.fetchval(_LAGS):
            await connection.execute(appending(extension, _ALL_ENTRIES))
    except asyncpg.PostgresError as error:
        raise SetupError(f"GAM_SEARCH__KEYWORD_ENGINE: {error.args[0]}") from None
    return extension


async def _named(connection: Connection, setting: str) -> str | None:
    if setting == "auto" and not await sharding.is_sharded(connection):
        setting = await connection.fetchval(
            "SELECT min(extname) FROM pg_extension WHERE extname = ANY($1)", list(EXTENSIONS)
        )
    return setting if setting in EXTENSIONS else None


async def _switch_to(connection: Connection, extension: str | None) -> None:
    await connection.execute(
        """
        DROP INDEX IF EXISTS keyword_texts_bm25;
        TRUNCATE keyword_texts;
        ALTER TABLE keyword_texts DROP IF EXISTS bag;
        DELETE FROM shared_state WHERE name IN ('keywords', 'vocabulary')
        """
    )
    if extension:
        await connection.execute(
            f"""
            CREATE EXTENSION IF NOT EXISTS {extension} CASCADE;
            INSERT INTO shared_state VALUES ('keywords', '{extension}');
            {appending(extension, _ALL_ENTRIES)};
            {EXTENSIONS[extension].create_index}
            """
        )


async def best(store: Store, terms: Sequence[str], limit: int) -> list[tuple[int, int, float]]:
    """The number, part and score of the passages that best match these terms."""
    assert store.extension
    extension, owner = EXTENSIONS[store.extension], owner_key(store.owner_id)
    word = _WORD.format(owner="$owner::uuid", vocabulary=extension.vocabulary)
    words = await store.value(
        f"SELECT string_agg({word}, ' ') FROM unnest($terms::text[]) AS term", terms=terms
    )
    if words is None:
        return []
    # Settings last for one transaction, so a pooler keeps them too. It runs as the role that
    # logged in, so the confined role needs no right to the schema.
    apart = extension.cap or extension.schema or store.connection.is_in_transaction()
    async with across_owners(store.connection) if apart else nullcontext():
        if extension.schema:
            await store.connection.execute(_EXTEND_PATH, extension.schema)
        if extension.cap:
            await store.connection.execute(f"SET LOCAL {extension.cap} = {limit:d}")
        rows = await store.connection.fetch(extension.select.format(limit=limit), words)
    # An index may pad its answer with rows that do not match.
    return [
        (r["passage"], r["part"], r["score"]) for r in rows if r["owner"] == owner and r["score"]
    ]
