"""The code of docs/guide.md, run as its reader would, with only the model scripted."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import scripted_llm
from tests.agents.script import until_all
from tests.calls import pages
from tests.scripted_llm import ScriptedLlm

GUIDE = (Path(__file__).parents[2] / "docs/guide.md").read_text()
CODE = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
ASSISTANT, SESSION = "\n".join(CODE[:3]), "\n".join(CODE[3:])
TYPED, PROFILE = re.findall(r"```text\n(.*?)```", GUIDE, re.DOTALL)
[QUESTION] = re.findall(r'again and ask "(.*?)"', GUIDE)


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d", "DAY", text)


@pytest.fixture
def llm():
    def reply(request):
        if request.user == QUESTION:
            return "Something without peanuts." if "peanuts" in request.system else "Satay."
        return f"You said: {request.body['messages'][-1]['content']}"

    with ScriptedLlm(reply, models=None) as scripted:
        yield scripted


@pytest.fixture
def run(llm, owner):
    def printed(code, url, typed=""):
        openai = {"OPENAI_BASE_URL": f"{llm.url}/v1", "OPENAI_API_KEY": scripted_llm.KEY}
        done = subprocess.run(
            [sys.executable, "-c", code.replace('"ann"', repr(owner))],
            input=f"{typed}\n",
            env=os.environ | openai | {"GAM_URL": url},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return printed


async def test_the_guide_from_start_to_end(run, server, api, owner):
    run(ASSISTANT, server.url, TYPED)
    await until_all(api, owner)
    assert "assistant> Something without peanuts." in run(ASSISTANT, server.url, f"{QUESTION}\n")
    assert len(await pages(api, owner)) == 3

    printed = undated(run(SESSION, server.url))
    assert printed.startswith(undated(PROFILE))
    assert printed.endswith("# Relevant Memory Profile\n- DAY: I live in Lille.\n")
    [left] = await pages(api, owner)
    assert left["content"] == "User: I live in Lille.\nAssistant: You said: I live in Lille."


def test_the_guides_assistant_answers_while_gam_is_down(run, refusing_url):
    printed = run(ASSISTANT, refusing_url, f"{QUESTION}\n")
    assert "answering without memory" in printed
    assert "assistant> Satay." in printed
    assert "may not be stored" in printed
