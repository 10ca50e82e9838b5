"""SQL for the order of a conversation's turns, as the index `pages_by_conversation` has it."""


def place(page: str, direction: str = "") -> str:
    """What the pages of this name in a statement are sorted by."""
    # Under row-level security, coalesce would not be searched for in the index.
    turn = f"CASE WHEN {page}.turn_number IS NULL THEN 0 ELSE {page}.turn_number END"
    keys = (f"{page}.said_at", turn, f"{page}.number")
    return ", ".join(f"{key} {direction}" for key in keys)


def _beside(side: str, direction: str) -> str:
    return f"""
        FROM pages WHERE owner = $owner AND conversation_id = here.conversation_id
        AND ({place("pages")}) {side} ({place("here")}) ORDER BY {place("pages", direction)}
    """


# The turns before, and after, the page `here`. The nearest come first.
BEFORE = _beside("<", "DESC")
AFTER = _beside(">", "ASC")
# For each turn `here` of `$pages`, the next `$turns` as `near`.
NEXT_OF_EACH = f"""
    FROM unnest($pages::integer[]) AS wanted,
    LATERAL (SELECT * FROM pages WHERE owner = $owner AND number = wanted OFFSET 0) AS here,
    LATERAL (SELECT * {AFTER} LIMIT $turns) AS near WHERE here.kind = 'turn'
"""
# Whether the page `here` may draw on the page `near`. Tags can decide who sees a page.
SEEN_ALIKE = """
    near.tags @> here.tags AND near.tags <@ here.tags
    AND near.document_id IS NOT DISTINCT FROM here.document_id
"""
