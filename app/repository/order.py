"""SQL for the order of a conversation's turns, as the index `pages_by_conversation` has it."""


def place(page: str, direction: str = "") -> str:
    """What the pages of this name in a statement are sorted by."""
    keys = (f"{page}.said_at", f"coalesce({page}.turn_number, 0)", f"{page}.number")
    return ", ".join(f"{key} {direction}" for key in keys)


def _beside(side: str, direction: str) -> str:
    return f"""
        FROM pages WHERE owner = $1 AND conversation_id = here.conversation_id
        AND ({place("pages")}) {side} ({place("here")}) ORDER BY {place("pages", direction)}
    """


# The turns before, and after, the page `here`. The nearest come first.
BEFORE = _beside("<", "DESC")
AFTER = _beside(">", "ASC")
