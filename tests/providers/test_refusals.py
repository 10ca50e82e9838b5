"""Whether a refusal is a setting's fault or one page's, in a running service."""

import pytest

from app.domain.errors import SetupError
from tests.calls import eventually, memorize_all, pages
from tests.scripted_llm import Ended, Status

QUICK = {"search": {"late_interaction": False}, "enrichment": {"retry_seconds": 0.02}}
# OpenRouter's and Gemini's.
FLAGGED = Status(403, body={"error": {"code": 403, "metadata": {"reasons": ["violence"]}}})
BAD_KEY = Status(400, body=[{"error": {"code": 400, "message": "Please pass a valid API key"}}])


@pytest.mark.parametrize(
    ("section", "refusal", "cause"),
    [
        ("llm", FLAGGED, "moderation"),
        ("llm", Ended('{"summary": "The user asked how to', "content_filter"), "content filter"),
        ("llm", Status(404, "no endpoint takes this prompt"), "HTTP 404"),
        ("embedding", FLAGGED, "moderation"),
        ("embedding", Status(400, "invalid model input dimensions"), "HTTP 400"),
    ],
)
async def test_one_refused_page_is_given_up_visibly(start, remote, owner, section, refusal, cause):
    remote.chat = lambda request: refusal if "poison" in request.user else {"summary": "Fine."}
    remote.embed = lambda request: refusal if "poison" in str(request.texts) else None
    api = start(**{section: remote.settings()}, **QUICK).api
    for number, text in enumerate(["Before.", "A poison pill.", "After."]):
        await memorize_all(api, owner, [{"user_message": text, "conversation_id": str(number)}])

    async def settled():
        stored = await pages(api, owner)
        return all(page["enrichment"] != "pending" for page in stored) and stored

    stored = await eventually(settled)
    assert [page["enrichment"] for page in stored] == ["done", "failed", "done"]
    assert stored[1]["abstract"]["source"] == "extractive"
    [failure] = (await api.get("/failures", params={"owner_id": owner})).json()["failures"]
    assert failure["page_id"] == stored[1]["page_id"] and cause in failure["error"]
    assert sum("poison" in str(request.body) for request in remote.requests) == 2


@pytest.mark.parametrize("section", ["llm", "embedding"])
@pytest.mark.parametrize("refusal", [BAD_KEY, Status(403)], ids=["400", "403"])
def test_a_refusal_of_any_text_stops_the_start(start, remote, section, refusal):
    remote.check = refusal
    remote.chat = remote.embed = lambda request: refusal
    with pytest.raises(SetupError, match=f"GAM_{section.upper()}__API_KEY"):
        start(**{section: remote.settings()}, **QUICK)


async def test_a_key_that_goes_bad_with_a_400_fails_no_page(start, remote, owner):
    api = start(llm=remote.settings(), **QUICK).api
    remote.chat = lambda request: BAD_KEY
    await memorize_all(api, owner, ["One.", "Two."])

    async def state_is(state):
        return {page["enrichment"] for page in await pages(api, owner)} == {state}

    async def outlasts_the_retries():
        return sum(request.title == "probe" for request in remote.chats) > 3

    await eventually(outlasts_the_retries)
    assert await state_is("pending")
    remote.chat = lambda request: {"summary": "Fine."}
    await eventually(lambda: state_is("done"))
