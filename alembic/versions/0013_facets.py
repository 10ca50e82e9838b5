"""The keyword index serves filters, and a large owner's search needs no further round trip."""

from alembic import op

revision = "0013"
down_revision = "0012"

SCHEMA = """
-- A stored passage gets its facets when its page is rebuilt. Until then it may pass any filter.
INSERT INTO postings (owner, block, term, entries)
SELECT owner, number / 256, '=unknown',
       string_agg(int4send(number) || int4send(part::integer << 16), '')
FROM passages GROUP BY owner, number / 256 ON CONFLICT DO NOTHING;

-- It lists a page's passages by itself, and in order.
DROP INDEX passages_by_page;
CREATE INDEX passages_by_page ON passages (owner, page, number) WHERE page IS NOT NULL;

-- Like gam_owner, it makes settings as a parameter is read. See app/repository/index/nearest.py.
CREATE DOMAIN gam_ef_search AS integer CHECK (
    set_config('hnsw.ef_search', VALUE::text, true)
    || set_config('hnsw.iterative_scan', 'relaxed_order', true)
    || set_config('enable_sort', 'off', true) || set_config('jit', 'off', true) IS NOT NULL
)
"""


def upgrade() -> None:
    for statement in SCHEMA.split(";\n"):
        op.execute(statement)
    # A long merged row would be slow to decompress. Citus refuses this change to its tables.
    if (
        not op.get_bind()
        .exec_driver_sql("SELECT 1 FROM pg_extension WHERE extname = 'citus'")
        .all()
    ):
        op.execute("ALTER TABLE postings ALTER entries SET STORAGE EXTERNAL")
