"""A passage records where its replies start and whether it corrects. Boilerplate is not tracked."""

from alembic import op

revision = "0009"
down_revision = "0008"

SCHEMA = """
-- Where each of the assistant's messages starts in a short turn's text.
ALTER TABLE passages ADD replies smallint[] NOT NULL DEFAULT '{}';
-- The chance that the user's words in it change something that was said before.
ALTER TABLE passages ADD correction real NOT NULL DEFAULT 0;

DROP TABLE edge_lines
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
