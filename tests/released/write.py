"""Keep a memory that this version stored, with its answers about it.

Run it once for each release, on the released code: python -m tests.released.write
"""

import asyncio
import gzip
import json
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from app.config import Settings
from app.runtime.postgres import private_postgres
from tests.calls import chat, memorize_all, ok, pages, profile, research, until_read
from tests.operations.support import bearer, run_program
from tests.released import story
from tests.released.calls import ADMIN_KEY, export, gam_import, recall, retain, saying
from tests.released.folders import HERE, write
from tests.released.story import OWNER
from tests.scripted_llm import ScriptedLlm
from tests.servers import Server, settings_for


def _abstract(request):
    said = json.loads(request.user)["turn"]["user"]
    if "Porto" in said:
        return {"summary": f"About: {said}", "headers": ["zeppelin"]}
    return {"summary": f"About: {said}", "headers": ["fears"], "statements": [{"text": said}]}


async def _summarise(server):
    async with server.api as api:
        await memorize_all(api, OWNER, story.SUMMARISED)
        await until_read(api, OWNER)


async def _store_and_edit(api, body, change):
    page_id = (await ok(api, "/memorize", body | {"owner_id": OWNER}))["page_id"]
    (await api.patch(f"/pages/{page_id}", json=change | {"owner_id": OWNER})).raise_for_status()


async def _forget(api):
    for phrase, one in story.FORGOTTEN.items():
        await ok(api, "/memorize", one["body"] | {"owner_id": OWNER})
        await ok(api, "/forget", {"owner_id": OWNER, "containing": phrase, **one["how"]})


async def _shape_profile(api):
    await chat(api, OWNER, "2025-05-04", *(x for said in story.CHAT for x in (said, "Noted.")))
    lines = (await profile(api, OWNER))["statements"]
    [line] = [one["statement_id"] for one in lines if one["text"] == story.REMOVED_LINE]
    removal = {"owner_id": OWNER, "in_profile": False}
    (await api.patch(f"/profile/{line}", json=removal)).raise_for_status()
    [page] = saying(await pages(api, OWNER), story.PINNED_WORDS)
    pin = {"owner_id": OWNER, "page_id": page["page_id"], "text": story.PINNED_WORDS}
    await ok(api, "/profile", pin)


async def _make_key(server):
    """It opens nothing but this stored database."""
    async with server.api as api:
        made = await api.post("/keys", json=story.KEY, headers=bearer(ADMIN_KEY))
    return made.raise_for_status().json()["key"]


async def _fill(server, scratch):
    """Returns the export, and the server's answers."""
    async with server.api as api:
        (await api.put(f"/v1/default/banks/{OWNER}", json=story.BANK)).raise_for_status()
        await memorize_all(api, OWNER, story.TURNS)
        await retain(api, OWNER, story.NOTE)
        for body in story.BODIES.values():
            await ok(api, "/memorize", body | {"owner_id": OWNER})
        await _store_and_edit(api, *story.EDITED)
        await _forget(api)
        await _shape_profile(api)
        upload = {"data": {"owner_id": OWNER}, "files": {"file": story.UPLOAD}}
        (await api.post("/documents", **upload)).raise_for_status()
        for transcript in story.TRANSCRIPTS.values():
            await retain(api, OWNER, transcript["item"])
            if transcript["forget"]:
                (page,) = saying(await pages(api, OWNER), transcript["forget"])
                await ok(api, "/forget", {"owner_id": OWNER, "page_ids": [page["page_id"]]})
        for name, text in story.FILES.items():
            (scratch / name).write_bytes(text.encode())
            gam_import(server, scratch / name, "--owner", OWNER)
        await until_read(api, OWNER)
        return await export(api, OWNER), {
            "pages": {page["page_id"]: page for page in await pages(api, OWNER, order="oldest")},
            "recall": {query: (await recall(api, OWNER, query))[0] for query in story.QUERIES},
            "research": {
                query: (await research(api, OWNER, query))["pages"][0] for query in story.QUERIES
            },
        }


def main():
    folder = HERE / version("gam-server")
    if folder.exists():
        sys.exit(f"{folder} is already there, and what is released does not change.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        private_postgres(Path(scratch) / "data", Settings(_env_file=None).cache_dir) as url,
    ):
        # Only a few pages get abstracts, as their vectors would be most of the dump.
        with ScriptedLlm(_abstract) as llm, Server(settings_for(url, llm=llm.settings())) as server:
            asyncio.run(_summarise(server))
        with Server(settings_for(url)) as server:
            exported, answers = asyncio.run(_fill(server, Path(scratch)))
        with Server(settings_for(url, api_keys=[ADMIN_KEY])) as server:
            answers["keys"] = {story.KEY["name"]: asyncio.run(_make_key(server))}
        dump = run_program("pg_dump", "--no-owner", "--no-privileges", url)
    sent = {
        "turns": {turn["idempotency_key"]: turn for turn in story.SUMMARISED + story.TURNS},
        "notes": {story.NOTE["document_id"]: story.NOTE},
        "bodies": story.BODIES,
        "profile": story.PROFILE,
        "forgotten": story.FORGOTTEN,
        "withheld": story.WITHHELD,
        "transcripts": story.TRANSCRIPTS,
        "files": story.FILES,
        "queries": story.QUERIES,
    }
    folder.mkdir()
    write(folder, "sent.json", sent)
    write(folder, "answers.json", answers)
    (folder / "export.ndjson").write_bytes(exported)
    (folder / "database.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
