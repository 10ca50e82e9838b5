"""`gam serve` against real model servers. `scripts/test-live` runs it; pytest alone does not."""

import httpx
import pytest

from tests.agents.script import ids
from tests.calls import eventually, memorize_all, pages, research
from tests.live.servers import llama_cpp_server, ollama_server
from tests.processes import gam, serving

# A small model on a busy CPU is slow, and its speed is not what is tested.
SECONDS = 600
PATIENT = {
    "GAM_LLM__TIMEOUT_SECONDS": str(SECONDS),
    "GAM_LLM__MAX_CONCURRENCY": "1",
    "GAM_RESEARCH__DEADLINE_SECONDS": str(SECONDS),
    "GAM_RESEARCH__MAX_ITERATIONS": "1",
}
TURNS = ["I adopted a kitten called Miso yesterday.", "The tax return is due in April."]


@pytest.mark.parametrize(
    ("models", "wrong", "cause"),
    [
        (ollama_server, "GAM_LLM__MODEL", "has no such model"),
        (llama_cpp_server, "GAM_LLM__API_KEY", "refused the key"),
    ],
    ids=["ollama", "llama.cpp"],
)
async def test_the_service_on_a_real_model_server(database_url, models, wrong, cause):
    with models() as variables:
        variables |= PATIENT | {"GAM_DATABASE_URL": database_url}
        with serving(**variables) as server:
            async with httpx.AsyncClient(base_url=server.url, timeout=SECONDS + 30) as api:
                await _remember_and_ask(api)
        refused = gam("doctor", **variables | {wrong: "wrong"})
    assert refused.returncode == 1
    assert wrong in refused.stdout and cause in refused.stdout


async def _remember_and_ask(api):
    kitten, _ = await memorize_all(api, "ann", TURNS, wait=False)

    async def settled():
        stored = await pages(api, "ann")
        return all(page["enrichment"] != "pending" for page in stored) and stored

    stored = await eventually(settled, 2 * SECONDS)
    # So weak a model may talk nonsense. Nothing else may go wrong.
    failures = (await api.get("/failures")).json()["failures"]
    assert all("not the JSON asked for" in failure["error"] for failure in failures)
    assert any(page["abstract"]["source"] == "llm" for page in stored)

    mid = await research(api, "ann", "What is my cat called?", budget="mid")
    assert (ids(mid)[0], mid["degraded"]) == (kitten, [])
    assert "vector" in mid["pages"][0]["retrieved_by"]
    high = await research(api, "ann", "What is my cat called?", trace=True)
    assert ids(high)[0] == kitten and set(ids(mid)) <= set(ids(high))
    assert all("not the JSON asked for" in cause for cause in high["degraded"])
    [plan] = [step for step in high["trace"] if step["name"] == "plan"]
    assert plan["prompt_tokens"] > 0 and plan["completion_tokens"] > 0

    print("\nabstracts:", [page["abstract"] for page in stored])
    print("steps:", [step["name"] for step in high["trace"]], "summary:", high["summary"])
    metrics = (await api.get("/metrics")).text.splitlines()
    print(*(line for line in metrics if line.startswith("gam_llm_tokens")), sep="\n")
