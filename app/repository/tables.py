"""Which tables are GAM's. The database may hold other programs' too."""

import re
from functools import cache

from app.resources import MIGRATIONS

VERSION_TABLE = "gam_schema_version"

# Those of the names $1 that exist, as `own`. `owned` is whether their rows belong to owners.
OWN_TABLES = """
    (
        SELECT pg_class.*, name, place, EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'owner'
        ) AS owned
        FROM unnest($1::text[]) WITH ORDINALITY AS listed (name, place)
        JOIN pg_class ON pg_class.oid = to_regclass(name)
    ) AS own
"""


@cache
def names() -> list[str]:
    """In the order of their making, so each comes after those that it refers to."""
    scripts = "".join(path.read_text("utf-8") for path in sorted(MIGRATIONS.glob("versions/*.py")))
    made, dropped = (re.findall(rf"{verb} TABLE (\w+)", scripts) for verb in ("CREATE", "DROP"))
    return [name for name in dict.fromkeys([*made, VERSION_TABLE]) if name not in dropped]
