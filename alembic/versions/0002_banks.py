"""What the Hindsight protocol adds: a bank's profile, and its retain operations."""

from alembic import op

revision = "0002"
down_revision = "0001"

SCHEMA = """
ALTER TABLE owners ADD display_name text, ADD disposition jsonb;

CREATE TABLE operations (
    owner uuid NOT NULL REFERENCES owners ON DELETE CASCADE,
    id text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    items integer NOT NULL,
    -- It stored the pages numbered from the first of these up to, but not including, the second.
    from_page integer NOT NULL,
    to_page integer NOT NULL,
    PRIMARY KEY (owner, id)
);
CREATE INDEX operations_by_age ON operations (owner, created_at);
-- Only to refuse an id that another owner has used. Not unique, so the table can be sharded.
CREATE INDEX operations_by_id ON operations (id)
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
