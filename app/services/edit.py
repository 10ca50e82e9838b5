"""Changing a stored page."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from app.domain.errors import InvalidInputError
from app.domain.pages import CONTEXT_KEY, Message, Page, Role
from app.repository import owners
from app.repository.index import repeats
from app.repository.pages import abstracts, deletion, writing
from app.repository.store import Store
from app.services.browse import get_page, page_in
from app.services.gam import Gam
from app.services.headings import rename_headings
from app.services.memorize import wait_for_enrichment
from app.text.analyser import analyse_all
from app.text.documents import sections


async def edit(
    gam: Gam, owner_id: str, page_id: UUID, changes: Mapping[str, Any], *, wait: bool
) -> Page:
    """`changes` holds new values by the names of the API's fields."""
    async with gam.database.writing(owner_id) as store:
        await owners.lock_for_deletion(store)
        number, old = await page_in(store, page_id)
        new = await asyncio.to_thread(_changed, old, dict(changes))
        is_reworded = (new.messages, new.title) != (old.messages, old.title)
        is_retagged = set(new.tags) != set(old.tags)
        if new.kind == "note" and (is_reworded or is_retagged):
            # It is no longer what its document last sent, so the next sending replaces it.
            new = replace(new, mark=None)
        await writing.update(store, {number: new})
        if is_reworded:
            await _derive_again(gam, store, number, old, new)
        elif is_retagged:
            # Tags can decide who sees a page, so it must share nothing with pages of the old ones.
            await abstracts.drop(store, await abstracts.shared_with(store, number))
            await repeats.retag(store, number, old.tags, new.tags)
    if wait:
        await wait_for_enrichment(gam, {owner_id: [page_id]})
    return (await get_page(gam, owner_id, page_id))[1]


async def _derive_again(gam: Gam, store: Store, number: int, old: Page, new: Page) -> None:
    await deletion.drop_drawing_on(store, [number])
    await abstracts.drop(store, [number] if old.abstract or gam.chat else [])
    [analysis] = await analyse_all([replace(new, abstract=None)])
    await writing.reindex(store, {number: analysis})
    if old.kind == "note" and old.document_id and old.messages != new.messages:
        await rename_headings(store, [number], await asyncio.to_thread(_new_names, old, new))


def _new_names(old: Page, new: Page) -> dict[str, str]:
    """A heading keeps its name, or else takes the next of those that the edit brought."""
    was, now = _headings(old), _headings(new)
    renamed = zip((x for x in was if x not in now), (x for x in now if x not in was), strict=False)
    return {name: name for name in now} | dict(renamed)


def _headings(note: Page) -> dict[str, None]:
    return dict.fromkeys(x for one in sections(note.user_message, note.title) for x in one.own)


def _changed(page: Page, changes: dict[str, Any]) -> Page:
    foreign = "text" if page.kind == "turn" else "assistant_message"
    if foreign in changes:
        own = "user_message or assistant_message" if page.kind == "turn" else "text"
        raise InvalidInputError(f"{foreign}: this page is a {page.kind}. Give {own}.")
    messages = page.messages
    roles: dict[str, Role] = {
        "text": "user",
        "user_message": "user",
        "assistant_message": "assistant",
    }
    for field, role in roles.items():
        if field in changes:
            messages = _reworded(messages, role, changes.pop(field))
    if not any(message.text.strip() or message.tool_calls for message in messages):
        raise InvalidInputError("The page would be empty. To delete it, use /forget.")
    changes["title"] = changes.get("title", page.title) or None
    # The API shows the context as part of the metadata.
    if "metadata" in changes and changes["metadata"].get(CONTEXT_KEY) != page.context:
        changes["context"] = None
    return replace(page, messages=messages, **changes)


def _reworded(messages: Sequence[Message], role: Role, text: str) -> list[Message]:
    """The text takes the place of all that this party said. Tool calls and the speaker stay."""
    said = [one for one in messages if one.role == role and one.text]
    if text == "\n\n".join(one.signed_text for one in said):
        return list(messages)
    if not said:
        return (
            [Message(role, text), *messages] if role == "user" else [*messages, Message(role, text)]
        )
    texts = iter(_shared_out(text, [one.speaker for one in said]))
    new = (replace(x, text=next(texts)) if x.role == role and x.text else x for x in messages)
    return [one for one in new if one.text or one.tool_calls]


def _shared_out(text: str, speakers: Sequence[str | None]) -> list[str]:
    """Each gets the words after their name, if all are still named. Otherwise the last gets all."""
    signs = [f"{speaker}: " if speaker else "" for speaker in speakers]
    shares: list[list[str]] = [[]]
    for paragraph in text.split("\n\n"):
        sign = signs[len(shares) - 1] if len(shares) <= len(signs) else ""
        if sign and paragraph.startswith(sign):
            shares.append([paragraph.removeprefix(sign)])
        else:
            shares[-1].append(paragraph)
    unsigned, *signed = shares
    if not unsigned and len(signed) == len(signs):
        return ["\n\n".join(share) for share in signed]
    return [""] * (len(signs) - 1) + [text.removeprefix(signs[-1])]
