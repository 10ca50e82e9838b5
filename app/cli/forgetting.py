"""The commands that delete memories. Once they have asked, only what they counted goes."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import httpx
import typer

from app.cli.asking import confirm, must_ask
from app.cli.options import (
    After,
    Before,
    Conversation,
    Document,
    DryRun,
    Metadata,
    Speaker,
    Tags,
    TagsMatch,
    Yes,
    request_of,
)
from app.cli.remote import DEFAULT_URL, AnyOwner, AsJson, Owner, Url, connect, listed, post
from app.cli.showing import count_of, one_line, report
from app.domain.errors import InvalidInputError
from app.domain.limits import MAX_AGE_DAYS, MAX_PAGE_IDS

Json = dict[str, Any]

_PREVIEW_CHARS = 100


def forget(
    context: typer.Context,
    owner_id: Owner,
    all: Annotated[bool, typer.Option("--all", help="The owner, and all its pages.")] = False,
    before: Before = None,
    page_ids: Annotated[list[str] | None, typer.Option("--page", help="May be repeated.")] = None,
    conversation_id: Conversation = None,
    containing: Annotated[str | None, typer.Option(help="A phrase, in any case.")] = None,
    redact: Annotated[
        bool, typer.Option("--redact", help="Remove only that phrase, and keep its pages.")
    ] = False,
    document_id: Document = None,
    after: After = None,
    tags: Tags = None,
    tags_match: TagsMatch = None,
    speaker: Speaker = None,
    metadata: Metadata = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete memories: --all, or those for which all the other conditions hold."""
    body = request_of(context)
    if redact and containing is None:
        raise InvalidInputError("--redact needs the phrase to remove, as --containing.")
    choice = body.keys() - {"owner_id", "tags_match"}
    if not choice or (all and len(choice) > 1):
        raise InvalidInputError(
            "Give exactly one of --all, and conditions such as --before, --page or --containing."
        )
    with connect(url) as client:
        if dry_run:
            preview = _preview(client, body)
            report(preview, as_json, _plan(body, preview))
            return
        answer = _forget_if_agreed(client, body) if must_ask(yes) else _forget(client, body)
    if redact:
        report(answer, as_json, f"Removed the phrase from {count_of(answer['redacted'], 'page')}.")
    else:
        report(answer, as_json, f"Deleted {count_of(answer['deleted'], 'page')}.")


def cleanup(
    context: typer.Context,
    max_age_days: Annotated[float | None, typer.Option(help="Delete what is older.")] = None,
    before: Before = None,
    owner_id: AnyOwner = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Delete old memories. Give one of --max-age-days and --before."""
    body = request_of(context)
    if (max_age_days is None) == (before is None):
        raise InvalidInputError("Give exactly one of --max-age-days and --before.")
    if dry_run or must_ask(yes):
        before = before if max_age_days is None else _days_ago(max_age_days)
        answer: Json = {"success": True, "deleted": 0, "before": before}
        with connect(url) as client:
            old = _older(client, owner_id, before)
            plan = _plan_by_owner(old, before)
            if dry_run:
                report(answer | {"matched": sum(map(len, old.values()))}, as_json, plan)
                return
            if old:
                confirm(plan)
            for owner, ids in old.items():
                answer["deleted"] += _forget_only(client, {"owner_id": owner}, ids)["deleted"]
    else:
        answer = post(url, "/cleanup", body)
    deleted = count_of(answer["deleted"], "page")
    report(answer, as_json, f"Deleted {deleted} said before {answer['before']}.")


def _forget_if_agreed(client: httpx.Client, body: Json) -> Json:
    preview = _preview(client, body)
    # An owner with no pages may still have a mission.
    if preview["matched"] or body.get("all"):
        confirm(_plan(body, preview))
    done = _forget_only(client, body, preview["page_ids"])
    if later := _preview(client, body)["matched"]:
        typer.echo(f"Kept {count_of(later, 'page')} that came after the count.", err=True)
    elif body.get("all"):
        done["deleted"] += _forget(client, body)["deleted"]
    return {"success": True, **done}


def _forget_only(client: httpx.Client, body: Json, ids: list[str]) -> Counter[str]:
    # The conditions go along, which spares a page that was edited and no longer meets them.
    conditions = {name: value for name, value in body.items() if name != "all"}
    done = Counter(dict.fromkeys(["deleted", "redacted"] if "redact" in body else ["deleted"], 0))
    for at in range(0, len(ids), MAX_PAGE_IDS):
        answer = _forget(client, conditions | {"page_ids": ids[at : at + MAX_PAGE_IDS]})
        done.update({name: answer[name] for name in done})
    return done


def _older(client: httpx.Client, owner: str | None, before: str | None) -> dict[str, list[str]]:
    """The ids of the pages said before a time, for each owner that has some."""
    everyone = (one["owner_id"] for one in listed(client, "owners", {"limit": "1000"}))
    found = {
        one: ids
        for one in (everyone if owner is None else [owner])
        if (ids := _preview(client, {"owner_id": one, "before": before})["page_ids"])
    }
    if owner and owner.endswith("*") and not found:
        typer.echo("--owner is one exact name, and not a prefix. Leave it out for all.", err=True)
    return found


def _days_ago(days: float) -> str:
    if not 0 < days <= MAX_AGE_DAYS:
        raise InvalidInputError(f"max_age_days: must be above 0, and at most {MAX_AGE_DAYS:,}.")
    return (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="seconds")


def _preview(client: httpx.Client, body: Json) -> Json:
    return _forget(client, body | {"dry_run": True})


def _forget(client: httpx.Client, body: Json) -> Json:
    return dict(client.post("/forget", json=body).json())


def _plan(body: Json, preview: Json) -> str:
    lines = [
        f"{page['created_at'][:10]}  {page['page_id']}  "
        + one_line(page["content"][:_PREVIEW_CHARS])
        for page in preview["pages"]
    ]
    if unshown := preview["matched"] - len(lines):
        lines.append(f"and {unshown:,} more")
    pages = count_of(preview["matched"], "page")
    if body.get("redact"):
        return "\n".join([*lines, f"The phrase would become [removed] in {pages}."])
    owner = one_line(f"The owner {body['owner_id']} and its ") if body.get("all") else ""
    return "\n".join([*lines, f"{owner}{pages} would be deleted."])


def _plan_by_owner(old: dict[str, list[str]], before: str | None) -> str:
    lines = [one_line(f"{count_of(len(ids), 'page'):>13}  {owner}") for owner, ids in old.items()]
    pages = count_of(sum(map(len, old.values())), "page")
    return "\n".join([*lines, f"{pages} said before {before} would be deleted."])
