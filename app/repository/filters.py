"""A `Filter` as a condition on the table `pages`."""

from typing import Any

from app.models import Filter, TagGroup, TagMatch

_TAG_CONDITIONS = {
    "any": "(pages.tags && {0} OR pages.tags = '{{}}')",
    "all": "(pages.tags @> {0} OR pages.tags = '{{}}')",
    "any_strict": "pages.tags && {0}",
    "all_strict": "pages.tags @> {0}",
    "exact": "(pages.tags @> {0} AND pages.tags <@ {0})",
}


class Arguments(list[Any]):
    """A statement's arguments, for statements put together from parts."""

    def bind(self, value: object) -> str:
        self.append(value)
        return f"${len(self)}"


def condition(wanted: Filter, arguments: Arguments) -> str:
    comparisons = {
        "pages.conversation_id = {}": wanted.conversation_id,
        "pages.document_id = {}": wanted.document_id,
        "pages.said_at >= {}": wanted.after,
        "pages.said_at < {}": wanted.before,
        "pages.id = ANY({})": wanted.page_ids,
    }
    parts = [
        sql.format(arguments.bind(value)) for sql, value in comparisons.items() if value is not None
    ]
    if wanted.tags is not None:
        parts.append(_tags(wanted.tags, arguments))
    return " AND ".join(parts) or "true"


def _tags(wanted: TagMatch | TagGroup, arguments: Arguments) -> str:
    if isinstance(wanted, TagMatch):
        if not wanted.tags and wanted.mode != "exact":
            return "true"
        return _TAG_CONDITIONS[wanted.mode].format(arguments.bind(wanted.tags))
    parts = [_tags(part, arguments) for part in wanted.parts]
    if wanted.operator == "and":
        return f"({' AND '.join(parts) or 'true'})"
    either = f"({' OR '.join(parts) or 'false'})"
    return either if wanted.operator == "or" else f"NOT {either}"
