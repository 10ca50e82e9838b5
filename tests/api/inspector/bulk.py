"""Many rows, put in by SQL, since encoding them would take minutes."""

from app.repository.store import owner_key
from tests.servers import sql


async def fill_pages(server, owner, count, per_conversation):
    """Page n says `Note n`, in `chat-(n // per_conversation)`, n * 10 minutes into 2023."""
    key = owner_key(owner)
    await sql(
        server.database_url,
        "INSERT INTO owners (owner, name, pages, next_passage) VALUES ($1, $2, $3, $3)",
        *(key, owner, count),
    )
    await sql(
        server.database_url,
        """
        INSERT INTO pages (owner, id, said_at, stored_at, number, passages, tokens, conversation_id,
                           tags, metadata, first_passage, analyser, messages)
        SELECT $1, lpad(to_hex(n), 32, '0')::uuid,
               '2023-01-01Z'::timestamptz + n * interval '10 minutes', now(), n, 1, 4,
               'chat-' || n / $3, '{}', '{}', n, 32767,
               json_build_array(json_build_object('role', 'user', 'text', 'Note ' || n))
        FROM generate_series(0, $2 - 1) AS n RETURNING 1
        """,
        *(key, count, per_conversation),
    )


async def fill_owners(server, names):
    await sql(
        server.database_url,
        "INSERT INTO owners (owner, name) SELECT * FROM unnest($1::uuid[], $2::text[]) RETURNING 1",
        [owner_key(name) for name in names],
        names,
    )
