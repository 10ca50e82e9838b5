"""BM25 by a PostgreSQL extension, in place of the built-in one.

An extension indexes GAM's own terms, each hashed with its owner into a number. So text is read by
the same rules whichever engine scores it, and a query can match no other owner's rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import asyncpg

from app.errors import SetupError
from app.repository.database import Connection, owner_key
from app.repository.postings import ENTRY

_ENGINE_LOCK = 0x67616D04


@dataclass(frozen=True)
class Extension:
    name: str
    create_index: str
    # The rows of `keyword_texts` that best match the words $1, each with its `score`.
    select: str
    # Terms are hashed to below this.
    vocabulary: int = 2**60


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
        # Written from its documentation, and never run. It takes terms as vocabulary ids.
        Extension(
            "vchord_bm25",
            """
            ALTER TABLE keyword_texts ADD bag bm25_catalog.bm25vector GENERATED ALWAYS AS
                (string_to_array(words, ' ')::integer[]::bm25_catalog.bm25vector) STORED;
            CREATE INDEX keyword_texts_bm25 ON keyword_texts USING bm25 (bag bm25_catalog.bm25_ops)
            """,
            """
            SELECT *, -distance AS score FROM (
                SELECT *, bag OPERATOR(bm25_catalog.<&>) bm25_catalog.to_bm25query(
                    'keyword_texts_bm25',
                    string_to_array($1, ' ')::integer[]::bm25_catalog.bm25vector
                ) AS distance
                FROM keyword_texts ORDER BY distance LIMIT {limit}
            ) AS ranked
            """,
            vocabulary=2**22,
        ),
    )
}

_WORD = "(('x' || left(md5({owner}::text || term), 15))::bit(60)::bigint % {vocabulary})::text"

# Fills the table from `entries`: (owner, passage, role, term, count). With no extension, it adds
# nothing. It is part of the statement that stores passages, so they can be found at once.
APPEND = f"""
    INSERT INTO keyword_texts (owner, passage, role, words)
    SELECT owner, passage, role, rtrim(string_agg(
        repeat({_WORD.format(owner="owner", vocabulary="vocabulary")} || ' ', count), ''
    ))
    FROM (SELECT value::bigint AS vocabulary FROM shared_state WHERE name = 'vocabulary') AS chosen,
         ({{entries}}) AS entries (owner, passage, role, term, count)
    GROUP BY owner, passage, role
"""

_ALL_ENTRIES = f"""
    SELECT owner, ('x' || encode(substring(entries FROM at + 1 FOR 4), 'hex'))::bit(32)::integer,
           get_byte(entries, at + 5), term, get_byte(entries, at + 4)
    FROM postings, generate_series(0, length(entries) - 1, {ENTRY.itemsize}) AS at
"""


async def in_use(connection: Connection) -> Extension | None:
    name = await connection.fetchval("SELECT value FROM shared_state WHERE name = 'keywords'")
    return EXTENSIONS.get(name)


async def adopt(connection: Connection, setting: str) -> Extension | None:
    """Set up the engine that the setting names. None is the built-in. Needs a transaction."""
    await connection.execute("SELECT pg_advisory_xact_lock($1)", _ENGINE_LOCK)
    if setting == "auto":
        setting = await connection.fetchval(
            "SELECT min(extname) FROM pg_extension WHERE extname = ANY($1)", list(EXTENSIONS)
        )
    extension = EXTENSIONS.get(setting)
    if extension != await in_use(connection):
        try:
            await _switch_to(connection, extension)
        except asyncpg.PostgresError as error:
            raise SetupError(f"GAM_SEARCH__KEYWORD_ENGINE: {error.args[0]}") from None
    return extension


async def _switch_to(connection: Connection, extension: Extension | None) -> None:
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
            CREATE EXTENSION IF NOT EXISTS {extension.name} CASCADE;
            INSERT INTO shared_state
            VALUES ('keywords', '{extension.name}'), ('vocabulary', '{extension.vocabulary}');
            {APPEND.format(entries=_ALL_ENTRIES)};
            {extension.create_index}
            """
        )


async def best(
    connection: Connection, extension: Extension, owner_id: str, terms: Sequence[str], limit: int
) -> list[tuple[int, int, float]]:
    """The number, role and score of the passages that best match these terms."""
    owner = owner_key(owner_id)
    word = _WORD.format(owner="$1::uuid", vocabulary=extension.vocabulary)
    words = await connection.fetchval(
        f"SELECT string_agg({word}, ' ') FROM unnest($2::text[]) AS term", owner, terms
    )
    if words is None:
        return []
    rows = await connection.fetch(extension.select.format(limit=limit), words)
    # An index may pad its answer with rows that do not match.
    return [
        (r["passage"], r["role"], r["score"]) for r in rows if r["owner"] == owner and r["score"]
    ]
