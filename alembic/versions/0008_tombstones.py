"""Tombstones for what was forgotten, and a version for each page."""

from alembic import op

revision = "0008"
down_revision = "0007"

SCHEMA = """
ALTER TABLE pages ADD version integer NOT NULL DEFAULT 1;

-- It does not refer to `owners`, since a tombstone outlives an erased owner.
CREATE TABLE tombstones (
    owner uuid NOT NULL,
    digest bytea NOT NULL,
    -- The number that the page had. Below zero once its owner is erased, since numbers start anew.
    page bigint NOT NULL,
    -- Its question came with a time of its own.
    is_timed boolean NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (owner, digest, page)
);
ALTER TABLE tombstones ALTER owner SET (n_distinct = 1);
CREATE INDEX tombstones_by_age ON tombstones (made_at);

INSERT INTO shared_state (name, value)
VALUES ('tombstone_key', gen_random_uuid()::text || gen_random_uuid()::text)
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
