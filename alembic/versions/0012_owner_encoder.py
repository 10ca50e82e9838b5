"""Each owner has its own encoder, which follows the language that it writes in."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("ALTER TABLE owners ADD encoder smallint NOT NULL DEFAULT 0")
    op.execute("CREATE INDEX owners_by_encoder ON owners (encoder) WHERE encoder <> 0")
