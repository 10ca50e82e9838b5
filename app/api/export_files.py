"""Writing and reading exports, a line at a time. docs/operations.md describes the format."""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from app.api.middleware.bodies import check_values
from app.api.problems import describe, json_fault
from app.api.schemas.transfer import VERSION, FirstLine, LastLine, PageLine, first_line, page_line
from app.api.spool import Spool
from app.domain.errors import GamError, InvalidInputError, TooLargeError
from app.domain.limits import MAX_JSON_VALUES
from app.domain.owners import Bank
from app.repository.pages.reading import BATCH_BYTES, BATCH_PAGES
from app.services.gam import Gam
from app.services.transfer import Batch, Entry, exporting

# JSON allows these bare, but many programs end a line at them.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}


async def write_export(gam: Gam, owner_id: str, spool: Spool) -> None:
    pages = 0
    async with exporting(gam, owner_id) as (bank, batches):
        await asyncio.to_thread(_write, spool, [first_line(owner_id, bank)])
        async for entries in batches:
            pages += await asyncio.to_thread(_write, spool, map(page_line, entries))
    await asyncio.to_thread(_write, spool, [{"type": "end", "pages": pages}])


def _write(spool: Spool, lines: Iterable[dict[str, Any]]) -> int:
    """Returns how many."""
    texts = [json.dumps(line, ensure_ascii=False) for line in lines]
    text = "\n".join([*texts, ""])
    for bare, escaped in _LINE_BREAKS.items():
        text = text.replace(bare, escaped)
    spool.write(text.encode())
    return len(texts)


def read_exports(
    spool: Spool, max_line_bytes: int, target: Callable[[str], str]
) -> Iterator[Batch]:
    """Each export's bank, if it has one, then its pages. `target` says whose they become."""
    owner_id = None
    pages: dict[int, Entry] = {}
    number = count = size = 0
    for number, text in enumerate(spool.lines(max_line_bytes + 1), 1):
        if len(text) <= max_line_bytes and not text.strip():
            continue
        try:
            line = _parse(text, max_line_bytes, inside=owner_id is not None)
            if isinstance(line, FirstLine):
                owner_id, count = target(line.owner_id), 0
                if line.bank() != Bank():
                    yield owner_id, line.bank()
                continue
            if isinstance(line, LastLine) and line.pages != count:
                raise InvalidInputError(f"pages: says {line.pages}, but the export has {count}.")
        except GamError as error:
            raise type(error)(f"line {number}: {error}") from None
        assert owner_id is not None
        if isinstance(line, PageLine):
            pages[number] = line.entry()
            count, size = count + 1, size + len(text)
        ended = isinstance(line, LastLine)
        if pages and (ended or len(pages) >= BATCH_PAGES or size >= BATCH_BYTES):
            yield owner_id, pages
            pages, size = {}, 0
        if ended:
            owner_id = None
    if owner_id is not None:
        raise InvalidInputError(f"line {number}: the export is cut off here. Export it again.")
    if not any(text.strip() for text in spool.lines(max_line_bytes)):
        raise InvalidInputError("The body is empty. Send a file that GET /export wrote.")


def _parse(text: bytes, max_bytes: int, *, inside: bool) -> FirstLine | PageLine | LastLine:
    if len(text) > max_bytes:
        raise TooLargeError(
            f"is past the limit of {max_bytes} bytes (twice GAM_LIMITS__MAX_BODY_BYTES)."
        )
    fields = _json_object(text)
    if inside and "format" in fields:
        raise InvalidInputError("an export begins here, so the one before it is cut off.")
    if not inside and fields.get("format") != "gam":
        raise InvalidInputError('not the start of an export, which is {"format": "gam", ...}.')
    if not inside and isinstance(version := fields.get("version"), int) and version > VERSION:
        raise InvalidInputError(
            f"version: {version} is from a newer GAM; this one reads up to {VERSION}. Upgrade GAM."
        )
    try:
        if not inside:
            return FirstLine.model_validate(fields)
        return (LastLine if fields.get("type") == "end" else PageLine).model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(describe(error.errors())) from None


def _json_object(text: bytes) -> dict[str, Any]:
    # A line spells out the fields that its request could leave out.
    check_values(text, 2 * MAX_JSON_VALUES)
    try:
        fields = json.loads(text.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        cause = f"{json_fault(error)}. Is the file damaged, compressed or cut off?"
        raise InvalidInputError(cause) from None
    if not isinstance(fields, dict):
        raise InvalidInputError("not a JSON object.")
    return fields
