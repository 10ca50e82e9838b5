"""What tells repeated passages, and the lines that wrap many messages."""

from alembic import op

revision = "0006"
down_revision = "0005"

SCHEMA = """
ALTER TABLE passages ADD likeness bigint;
CREATE INDEX passages_by_likeness ON passages (owner, likeness) WHERE likeness IS NOT NULL;

-- Hashes of the lines that open or close a message.
CREATE TABLE edge_lines (
    owner uuid NOT NULL,
    page integer NOT NULL,
    line bigint NOT NULL,
    PRIMARY KEY (owner, page, line),
    FOREIGN KEY (owner, page) REFERENCES pages ON DELETE CASCADE
);
CREATE INDEX edge_lines_by_line ON edge_lines (owner, line, page) WHERE line IS NOT NULL;
ALTER TABLE edge_lines ALTER owner SET (n_distinct = 1)
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
