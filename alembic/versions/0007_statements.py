"""Standing statements, from which the profile is read."""

from alembic import op

revision = "0007"
down_revision = "0006"

SCHEMA = """
CREATE TABLE statements (
    owner uuid NOT NULL,
    -- The page's first, so that a statement goes when its page is edited, rebuilt or forgotten.
    passage integer NOT NULL,
    place integer NOT NULL,
    page integer NOT NULL,
    said_at timestamptz NOT NULL,
    tokens integer NOT NULL,
    lasting real NOT NULL,
    weight real NOT NULL,
    space integer NOT NULL,
    is_change boolean NOT NULL,
    -- Said in these very words both earlier and later. Such rows are read last.
    is_echo boolean NOT NULL DEFAULT false,
    matter text COLLATE "C" NOT NULL,
    speaker text,
    text text NOT NULL,
    gist text NOT NULL,
    point halfvec NOT NULL,
    PRIMARY KEY (owner, passage, place),
    FOREIGN KEY (owner, passage) REFERENCES passages ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
ALTER TABLE statements ALTER owner SET (n_distinct = 1);
-- Every weight is above 0. The condition keeps the index to the statements that name it.
CREATE INDEX statements_by_weight ON statements (owner, is_echo, weight DESC, said_at)
    WHERE weight > 0;
CREATE INDEX statements_that_change ON statements (owner, said_at) WHERE is_change AND NOT is_echo;
CREATE INDEX pages_in_profile ON pages (owner, said_at) WHERE in_profile;

-- The sentences that an LLM marked as standing statements.
ALTER TABLE pages ADD marked text[] NOT NULL DEFAULT '{}'
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
