"""What row-level security needs. Its policies are rules for all tables: see repository/privacy."""

from alembic import op

revision = "0005"
down_revision = "0004"

# A parameter is checked as it is read, before its statement runs. So one of these types tells the
# policies whose statement it is, until the transaction ends, with no round trip of its own.
#
# Under a policy, an index is searched only by what PostgreSQL knows to be leakproof. CASE is, and
# coalesce is not.
SCHEMA = """
CREATE DOMAIN gam_owner AS uuid CHECK (set_config('gam.owner', VALUE::text, true) IS NOT NULL);
CREATE DOMAIN gam_confined_owner AS gam_owner
    CHECK (set_config('role', 'pg_database_owner', true) IS NOT NULL);

DROP INDEX pages_by_conversation;
CREATE INDEX pages_by_conversation ON pages (
    owner, conversation_id, said_at, (CASE WHEN turn_number IS NULL THEN 0 ELSE turn_number END),
    number
) WHERE conversation_id IS NOT NULL
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
