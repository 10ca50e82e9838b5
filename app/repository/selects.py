"""Several queries in one statement, which takes one round trip and sees one moment."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from app.repository.store import Store

Result = list[tuple[Any, ...]]

_PARAMETER = re.compile(r"\$(?!owner\b)(?=[a-z])")
_MARK = "part_start"


class Select(NamedTuple):
    sql: str
    values: Mapping[str, Any] = {}

    def named(self, name: str) -> "Select":
        """With parameters that no other part of the statement has."""
        values = {f"{name}_{key}": value for key, value in self.values.items()}
        return Select(_renamed(self.sql, name), values)


def union_all(name: str, selects: Iterable[Select]) -> Select:
    parts = [one.named(f"{name}{at}") for at, one in enumerate(selects)]
    return Select(" UNION ALL ".join(f"({one.sql})" for one in parts), _values(parts))


async def together(
    store: Store, selects: Sequence[Select], shared: Select | None = None
) -> list[Result]:
    """The rows of each. `shared` is a WITH clause that all may read. Put the longest last."""
    parts = [one.named(f"part{at}") for at, one in enumerate(selects)]
    # A row holds the columns of every part, and those of the other parts are NULL.
    joined = "".join(
        f"""
        LEFT JOIN LATERAL (
            SELECT true AS {_MARK}, * FROM ({one.sql} OFFSET 0) AS own
            WHERE parts.place = {at} OFFSET 0
        ) AS part{at} ON true"""
        for at, one in enumerate(parts)
    )
    head = shared or Select("")
    rows = await store.rows(
        f"{head.sql} SELECT * FROM generate_series(0, {len(parts) - 1}) AS parts (place) {joined}",
        **_values([head, *parts]),
    )
    names = [*rows[0].keys(), _MARK]
    spans = list(pairwise(at for at, name in enumerate(names) if name == _MARK))
    found: list[Result] = [[] for _ in parts]
    for row in rows:
        start, end = spans[place := row[0]]
        if row[start]:
            found[place].append(row[start + 1 : end])
    return found


def _values(selects: Iterable[Select]) -> dict[str, Any]:
    return {key: value for one in selects for key, value in one.values.items()}


@lru_cache(maxsize=1_000)
def _renamed(sql: str, name: str) -> str:
    return _PARAMETER.sub(f"${name}_", sql)
