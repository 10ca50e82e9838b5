"""A scripted LLM that plays both agents, and short forms of its replies."""

import json
import re

from tests.calls import eventually, pages
from tests.servers import sql

ABSTRACT = {"summary": "A turn.", "headers": ["turn"]}

# Question and second page share no word, and the filler is nearer to the question than it is.
TWO_HOPS = "Which city does my sister's husband work in?"
FIRST_HOP = "My sister is married to Thaddeus Okonkwo. Her husband loves his work."
SECOND_HOP = "Thaddeus Okonkwo tunes pianos at a conservatory in Ljubljana."
FILLER = [
    f"My {who} {does}."
    for who in ("sister", "sister's friend", "cousin's husband", "neighbour's husband")
    for does in (
        "does not like work in the city",
        "asked which city is best to work in",
        "walks to work across the city",
        "wants to work in a smaller city",
    )
]


def script(**by_title):
    """Each reply, named by its schema's title, may be a function of the prompt's data."""
    replies = {"abstract": ABSTRACT, "plan": plan(), "reflection": reflection(), "probe": {}}
    replies |= by_title

    def reply(request):
        chosen = replies[request.title]
        return chosen(data(request)) if callable(chosen) else chosen

    return reply


def data(request):
    return {} if request.title == "probe" else json.loads(request.user)


def calls(llm, *titles):
    return [request for request in llm.chats if request.title in titles]


def search(query, by="keywords", first_day="", last_day=""):
    return {"by": by, "query": query, "first_day": first_day, "last_day": last_day}


def finding(text, *page_ids):
    return {"text": text, "page_ids": list(page_ids)}


def plan(*searches, findings=(), page_ids=()):
    return {"findings": list(findings), "searches": list(searches), "page_ids": list(page_ids)}


def reflection(*findings, enough=True, missing=""):
    return {"findings": list(findings), "enough": enough, "missing": missing}


def shown(prompt, word):
    """The ids of the pages in a prompt whose preview has this word."""
    return [page["page_id"] for page in prompt.get("pages", []) if word in page["preview"]]


def follow_the_name():
    """Knows no answer: it searches for the name that it is shown, and cites what then has it."""

    def names(prompt):
        return re.findall(r"married to (\w+ \w+)", json.dumps(prompt["pages"]))

    return script(
        plan=lambda prompt: plan(*map(search, names(prompt))),
        reflection=lambda prompt: reflection(
            *(finding(f"All about {name}.", *shown(prompt, name)) for name in names(prompt))
        ),
    )


def ids(answer):
    return [page["page_id"] for page in answer["pages"]]


async def until_all(api, owner, state="done"):
    async def reached():
        found = await pages(api, owner)
        return all(page["enrichment"] == state for page in found) and found

    return await eventually(reached)


async def tables_holding(server, word):
    url = server.database_url
    tables = await sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return [
        table
        for (table,) in tables
        if await sql(url, f"SELECT FROM {table} AS r WHERE r::text ILIKE $1", f"%{word}%")
    ]
