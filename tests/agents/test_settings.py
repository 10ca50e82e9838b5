"""Each `GAM_RESEARCH__` and `GAM_PROMPTS__` variable, shown against the same call without it."""

import itertools
from dataclasses import replace

import pytest

from app.config import Prompts, Settings
from app.domain.errors import SetupError
from app.prompts import NAMES, PromptProvider, load_prompts
from app.resources import PROMPTS
from tests.agents.script import calls, data, ids, plan, reflection, script, search
from tests.calls import memorize, memorize_all, research
from tests.scripted_llm import Hang

TOPICS = ["bees", "granite", "sourdough", "violins", "glaciers", "chess"]
TOOL = {"tool_name": "lookup", "arguments": {}, "result": "parcel 7731 is in Oslo"}
QUESTION = "How are my roses?"


class Shouting(PromptProvider):
    def system(self, name):
        return super().system(name).upper()

    def user(self, name, data):
        return super().user(name, {**data, "added": name})


class Broken(PromptProvider):
    def user(self, name, data):
        raise KeyError(data["question"])


@pytest.fixture
def change(server, monkeypatch):
    """Set a variable for the shared server's requests. Its background work keeps the old ones."""

    def set_variable(name, value):
        monkeypatch.setenv(name, str(value))
        read = Settings(_env_file=None)
        update = {"research": read.research, "prompts": read.prompts}
        settings = server.settings.model_copy(update=update)
        prompts = load_prompts(read.prompts)
        server.app.state.gam = replace(server.gam, settings=settings, prompts=prompts)

    yield set_variable
    server.app.state.gam = server.gam


@pytest.fixture
async def ask(api, llm):
    """Asks of one owner, stored once: eight pages about roses, and two on each other topic."""
    texts = [f"My roses in bed {n} are well. {'They bloom. ' * 20}" for n in "JKLMNOPQ"]
    texts += [f"Note {n} on {topic}." for topic in TOPICS for n in range(2)]
    turns = [
        {"user_message": t, "conversation_id": t[:20], "idempotency_key": t[:30]} for t in texts
    ]
    await memorize_all(api, "gardener", turns)

    async def asking(**fields):
        llm.requests.clear()
        return await research(api, "gardener", QUESTION, **fields)

    return asking


async def test_max_iterations(ask, llm, change):
    topics = itertools.cycle(TOPICS)
    llm.chat = script(
        plan=lambda _: plan(search(next(topics))), reflection=reflection(enough=False)
    )
    assert ((await ask())["iterations"], len(llm.chats)) == (5, 10)
    change("GAM_RESEARCH__MAX_ITERATIONS", 2)
    assert ((await ask())["iterations"], len(llm.chats)) == (2, 4)


async def test_max_pages_per_iteration(ask, llm, change):
    async def added():
        answer = await ask(trace=True)
        [step] = [step for step in answer["trace"] if step["name"] == "search"]
        tagged = sum("agent" in page["retrieved_by"] for page in answer["pages"])
        return step["detail"]["new_pages"], tagged

    llm.chat = script(plan=plan(*map(search, TOPICS[:3])))
    assert min(await added()) > 2
    change("GAM_RESEARCH__MAX_PAGES_PER_ITERATION", 2)
    assert max(await added()) == 2


async def test_max_context_tokens(ask, change):
    assert (await ask())["total_tokens"] > 200
    change("GAM_RESEARCH__MAX_CONTEXT_TOKENS", 200)
    assert 0 < (await ask())["total_tokens"] <= 200 < (await ask(max_tokens=900))["total_tokens"]


async def test_min_relevance_score(ask, change):
    usual = await ask()
    assert min(page["relevance_score"] for page in usual["pages"]) >= 0.3
    change("GAM_RESEARCH__MIN_RELEVANCE_SCORE", 0)
    assert set(ids(usual)) < set(ids(await ask()))


async def test_deadline_seconds(ask, llm, change):
    mid = await ask(budget="mid")
    llm.chat = script(plan=Hang())
    change("GAM_RESEARCH__DEADLINE_SECONDS", 0.5)
    answer = await ask(trace=True)
    assert answer["pages"] == mid["pages"]
    assert "0.5 s; see GAM_RESEARCH__DEADLINE_SECONDS" in answer["degraded"][0]
    assert answer["trace"][-2]["name"] == "stopped"


@pytest.mark.parametrize(("name", "usual"), [("plan", 5), ("reflect", 7)])
async def test_max_pages_in_a_prompt(ask, llm, change, name, usual):
    async def shown():
        await ask()
        return len(data(llm.chats[name == "reflect"])["pages"])

    llm.chat = script(plan=plan(*map(search, TOPICS[:3])))
    assert await shown() == usual
    change(f"GAM_PROMPTS__MAX_PAGES_IN_{name.upper()}_PROMPT", 2)
    assert await shown() == 2


async def test_content_preview_length(ask, llm, change):
    async def length():
        await ask()
        return len(data(llm.chats[0])["pages"][0]["preview"].removesuffix(" [...]"))

    assert 195 <= await length() <= 200
    change("GAM_PROMPTS__CONTENT_PREVIEW_LENGTH", 40)
    assert 35 <= await length() <= 40


async def converse(api, llm, owner):
    """One call for each of the three prompts, in the order of `NAMES`."""
    llm.chat = script(plan=lambda prompt: plan(page_ids=[prompt["pages"][0]["page_id"]]))
    llm.requests.clear()
    await memorize(api, owner, "Where is my parcel?", tool_calls=[TOOL], conversation_id="talk-9")
    await research(api, owner, "parcel")
    return calls(llm, "abstract", "plan", "reflection")


async def test_by_default_prompts_are_the_shipped_ones_and_show_everything(api, llm, owner):
    for name, request in zip(NAMES, await converse(api, llm, owner), strict=True):
        assert request.system == (PROMPTS / f"{name}_system.txt").read_text().strip()
        assert "Oslo" in request.user and "talk-9" in request.user


async def test_settings_files_and_a_class_change_the_prompts(
    start, provider, owner, monkeypatch, tmp_path
):
    (tmp_path / "memory_system.txt").write_text("From a file, café.\r\n", encoding="utf-8-sig")
    (tmp_path / "plan_system.txt").write_text("Overruled.")
    variables = {
        "DIRECTORY": str(tmp_path),
        "PLAN_SYSTEM": "Plan {as} set.",
        "REFLECT_SYSTEM": "Reflect as set.",
        "PROVIDER": f"{__name__}:Shouting",
        "INCLUDE_TOOL_CALLS": "false",
        "INCLUDE_CONVERSATION_ID": "false",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"GAM_PROMPTS__{name}", value)
    requests = await converse(start(llm=provider.settings()).api, provider, owner)
    systems = ["FROM A FILE, CAFÉ.", "PLAN {AS} SET.", "REFLECT AS SET."]
    assert [request.system for request in requests] == systems
    assert tuple(data(request)["added"] for request in requests) == NAMES
    assert not any("Oslo" in request.user or "talk-9" in request.user for request in requests)


async def test_memory_system(start, provider, owner, monkeypatch):
    monkeypatch.setenv("GAM_PROMPTS__MEMORY_SYSTEM", "Index as set.")
    memory, planning, _ = await converse(start(llm=provider.settings()).api, provider, owner)
    assert memory.system == "Index as set."
    assert planning.system == (PROMPTS / "plan_system.txt").read_text().strip()


async def test_a_provider_class_that_raises_fails_no_search(ask, change, caplog):
    change("GAM_PROMPTS__PROVIDER", f"{__name__}.Broken")
    answer = await ask()
    assert answer["pages"] and answer["degraded"] == ["the research agent stopped early: KeyError"]
    assert QUESTION not in caplog.text


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"plan.txt": b"Misnamed."}, "not a folder with any of memory_system.txt"),
        ({"plan_system.txt": b" \n"}, "plan_system.txt is empty"),
        ({"plan_system.txt": "Plan.".encode("utf-16")}, "plan_system.txt as UTF-8"),
    ],
)
def test_a_folder_that_cannot_be_used_is_named(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SetupError, match=f"GAM_PROMPTS__DIRECTORY: .*{cause}"):
        load_prompts(Prompts(directory=tmp_path))


@pytest.mark.parametrize(
    "path", ["no_such.module:Class", f"{__name__}:Absent", "json:loads", "a b"]
)
def test_a_class_that_cannot_be_used_is_named(path):
    with pytest.raises(SetupError, match=f"GAM_PROMPTS__PROVIDER: cannot load {path}"):
        load_prompts(Prompts(provider=path))
