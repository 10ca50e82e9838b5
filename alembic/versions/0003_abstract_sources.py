"""Which earlier turns an abstract was written from, so that it can be forgotten with them."""

from alembic import op

revision = "0003"
down_revision = "0002"

SCHEMA = """
CREATE TABLE abstract_sources (
    owner uuid NOT NULL,
    page integer NOT NULL,
    -- No foreign key: once a source is deleted, its rows are what finds the abstracts to drop.
    source integer NOT NULL,
    PRIMARY KEY (owner, page, source),
    FOREIGN KEY (owner, page) REFERENCES pages ON DELETE CASCADE
);
CREATE INDEX abstract_sources_by_source ON abstract_sources (owner, source)
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
