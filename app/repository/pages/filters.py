"""A `Filter` as a condition on the table `pages`."""

from typing import Any

from app.domain.filters import Filter, TagGroup, TagMatch
from app.repository.store import to_json

# The number of a passage's page.
PAGE_OF = "(SELECT page FROM passages WHERE owner = $owner AND number = {})"
_TAG_CONDITIONS = {
    "any": "(pages.tags && {0} OR pages.tags = '{{}}')",
    "all": "(pages.tags @> {0} OR pages.tags = '{{}}')",
    "any_strict": "pages.tags && {0}",
    "all_strict": "pages.tags @> {0}",
    "exact": "(pages.tags @> {0} AND pages.tags <@ {0})",
}


class Where:
    """Put `sql` or `pages` in a statement, and pass `values` with it."""

    def __init__(self, wanted: Filter) -> None:
        self.values: dict[str, Any] = {}
        comparisons = {
            "pages.conversation_id = {}": wanted.conversation_id,
            "pages.document_id = {}": wanted.document_id,
            "pages.said_at >= {}": wanted.after,
            "pages.said_at < {}": wanted.before,
            "{} = ANY(pages.speakers)": wanted.speaker and wanted.speaker.casefold(),
            "pages.metadata::jsonb @> {}": to_json(wanted.metadata) if wanted.metadata else None,
        }
        parts = [sql.format(self._bind(one)) for sql, one in comparisons.items() if one is not None]
        if wanted.tags is not None:
            parts.append(self._tags(wanted.tags))
        if wanted.without_files:
            parts.append("(pages.kind = 'turn' OR pages.document_id IS NULL)")
        if wanted.without_pages:
            ids = f"unnest({self._bind(wanted.without_pages)}::uuid[])"
            parts.append(f"pages.id NOT IN (SELECT {ids})")
        table = "pages"
        if wanted.page_ids is not None:
            # Looked up one by one, or the planner might compare each page with every id.
            ids = f"unnest({self._bind(list(set(wanted.page_ids)))}::uuid[])"
            table = f"""{ids} AS wanted, LATERAL (
                SELECT * FROM pages WHERE owner = $owner AND id = wanted OFFSET 0
            ) AS pages"""
            parts.append(f"(pages.id IN (SELECT {ids})) IS TRUE")
        self.sql = " AND ".join(parts) or "true"
        # The owner's pages that pass, to follow FROM.
        self.pages = f"{table} WHERE pages.owner = $owner AND {self.sql}"

    def passes(self, page: str) -> str:
        """A condition on the page whose number this expression gives. NULL if it is gone."""
        if self.sql == "true":
            return "true"
        return f"(SELECT ({self.sql}) IS TRUE FROM pages WHERE owner = $owner AND number = {page})"

    def _bind(self, value: object) -> str:
        name = f"filter_{len(self.values)}"
        self.values[name] = value
        return f"${name}"

    def _tags(self, wanted: TagMatch | TagGroup) -> str:
        if isinstance(wanted, TagMatch):
            if not wanted.tags and wanted.mode != "exact":
                return "true"
            return _TAG_CONDITIONS[wanted.mode].format(self._bind(wanted.tags))
        parts = [self._tags(part) for part in wanted.parts]
        if wanted.operator == "and":
            return f"({' AND '.join(parts) or 'true'})"
        either = f"({' OR '.join(parts) or 'false'})"
        return either if wanted.operator == "or" else f"NOT {either}"
