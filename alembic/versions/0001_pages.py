"""Owners, their pages, and what is derived from pages."""

from alembic import op

revision = "0001"
down_revision = None

# Most indexes lead with the owner. When the planner expects an owner to have few rows, all of them
# look as good to it, and for a large owner the wrong one is a scan. Three things prevent that:
# - `n_distinct = 1` makes it plan for large owners;
# - `IS NOT NULL` on a column that never is null keeps an index to statements that test the column;
# - before there are statistics a tie goes to the newest index, so `pages_by_time` is made first.
SCHEMA = """
CREATE TABLE owners (
    -- A hash of the name, so that no statement has to look it up.
    owner uuid PRIMARY KEY,
    name text COLLATE "C" NOT NULL,
    mission text,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- What is stored now. BM25 takes its statistics from these.
    pages integer NOT NULL DEFAULT 0,
    passages integer NOT NULL DEFAULT 0,
    terms bigint NOT NULL DEFAULT 0,
    -- Passage numbers are handed out in order and never used again.
    next_passage integer NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
CREATE INDEX owners_by_name ON owners (name);

CREATE TABLE pages (
    owner uuid NOT NULL REFERENCES owners ON DELETE CASCADE,
    id uuid NOT NULL,
    said_at timestamptz NOT NULL,
    stored_at timestamptz NOT NULL,
    -- The number of its first passage, which also gives the order of arrival.
    number integer NOT NULL,
    passages integer NOT NULL,
    tokens integer NOT NULL,
    turn_number integer,
    -- Empty for none, so that turns outside any conversation are neighbours too.
    conversation_id text COLLATE "C" NOT NULL,
    document_id text COLLATE "C",
    idempotency_key text COLLATE "C",
    fingerprint bytea,
    tags text[] NOT NULL,
    -- json, not jsonb: the order of keys and the spelling of numbers are kept.
    metadata json NOT NULL,
    user_message text NOT NULL,
    assistant_message text NOT NULL,
    tool_calls json NOT NULL,
    summary text,
    headers text[],
    abstract_model text
);
CREATE INDEX pages_by_time ON pages (owner, said_at, number);
ALTER TABLE pages ADD PRIMARY KEY (owner, number);
CREATE UNIQUE INDEX pages_by_id ON pages (owner, id) WHERE id IS NOT NULL;
CREATE INDEX pages_by_conversation
    ON pages (owner, conversation_id, said_at, coalesce(turn_number, 0), number)
    WHERE conversation_id IS NOT NULL;
CREATE INDEX pages_by_document ON pages (owner, document_id, number) WHERE document_id IS NOT NULL;
CREATE UNIQUE INDEX pages_by_key ON pages (owner, idempotency_key)
    WHERE idempotency_key IS NOT NULL;

CREATE TABLE passages (
    owner uuid NOT NULL,
    number integer NOT NULL,
    page integer NOT NULL,
    role smallint NOT NULL,
    tokens integer NOT NULL,
    terms integer NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (owner, number),
    FOREIGN KEY (owner, page) REFERENCES pages ON DELETE CASCADE
);
CREATE INDEX passages_by_page ON passages (owner, page) WHERE page IS NOT NULL;

-- One row for each term and block of passages. app/repository/postings.py has the layout.
CREATE TABLE postings (
    owner uuid NOT NULL,
    block integer NOT NULL,
    term text COLLATE "C" NOT NULL,
    entries bytea NOT NULL,
    PRIMARY KEY (owner, term, block)
) WITH (fillfactor = 80, toast_tuple_target = 8160);
CREATE INDEX postings_by_block ON postings (owner, block) WHERE block IS NOT NULL;

-- What a BM25 extension indexes. Empty unless one is in use.
CREATE TABLE keyword_texts (
    owner uuid NOT NULL,
    passage integer NOT NULL,
    -- pg_search wants one column that tells rows apart.
    key uuid NOT NULL DEFAULT gen_random_uuid(),
    role smallint NOT NULL,
    words text NOT NULL,
    PRIMARY KEY (owner, passage),
    FOREIGN KEY (owner, passage) REFERENCES passages ON DELETE CASCADE
);

-- `space` names the model that made a vector. A space gets its HNSW indexes when first used.
CREATE TABLE vectors (
    owner uuid NOT NULL,
    passage integer NOT NULL,
    space integer NOT NULL,
    lane smallint NOT NULL,
    vector halfvec NOT NULL,
    PRIMARY KEY (owner, passage),
    FOREIGN KEY (owner, passage) REFERENCES passages ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
CREATE INDEX vectors_by_lane ON vectors (owner, lane) WHERE lane IS NOT NULL;

-- The signs of each token's vector. Kept apart, so that a scan of `vectors` stays narrow.
CREATE TABLE token_vectors (
    owner uuid NOT NULL,
    passage integer NOT NULL,
    space integer NOT NULL,
    signs bytea NOT NULL,
    PRIMARY KEY (owner, passage),
    FOREIGN KEY (owner, passage) REFERENCES passages ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
ALTER TABLE token_vectors ALTER signs SET STORAGE EXTERNAL;

-- The to-do list. A claim moves `due_at` ahead as a lease, and a job given up on has none.
CREATE TABLE jobs (
    owner uuid NOT NULL,
    page integer NOT NULL,
    kind text COLLATE "C" NOT NULL,
    queued_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz DEFAULT now(),
    attempts integer NOT NULL DEFAULT 0,
    claim uuid,
    error text,
    PRIMARY KEY (owner, page, kind),
    FOREIGN KEY (owner, page) REFERENCES pages ON DELETE CASCADE
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX jobs_to_do ON jobs (kind, owner, page) WHERE due_at IS NOT NULL;

-- What the replicas must agree on, such as the current vector spaces.
CREATE TABLE shared_state (
    name text PRIMARY KEY,
    value text NOT NULL
)
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
    for table in ("pages", "passages", "postings", "vectors", "token_vectors", "jobs"):
        op.execute(f"ALTER TABLE {table} ALTER owner SET (n_distinct = 1)")
