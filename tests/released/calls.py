"""The calls that both the release and today's code get."""

from tests.calls import ok
from tests.processes import gam

ADMIN_KEY = "a-key-for-making-other-keys"


async def retain(api, owner, item):
    await ok(api, f"/v1/default/banks/{owner}/memories", {"items": [item]})


async def recall(api, owner, query):
    path = f"/v1/default/banks/{owner}/memories/recall"
    return (await ok(api, path, {"query": query}))["results"]


async def export(api, owner):
    return (await api.get("/export", params={"owner_id": owner})).raise_for_status().content


def gam_import(server, file, *arguments):
    """Returns what the command printed."""
    done = gam("import", file, "--url", server.url, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def saying(pages, words):
    return [page for page in pages if words in page["content"]]
