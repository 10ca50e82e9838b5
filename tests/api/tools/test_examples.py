import re
import sys

from tests.api.tools.support import ROOT, check_agent
from tests.calls import pages


async def test_the_openai_loop(guarded, keyed, owner):
    owner = f"Zoë 杭州 {owner}"
    tools = check_agent(guarded, owner, sys.executable, "examples/openai_tools.py")
    assert [tool["function"]["strict"] for tool in tools] == [True] * 3
    assert len(await pages(keyed, owner)) == 1


async def test_the_langchain_agent(guarded, keyed, owner):
    # For the default model, LangChain turns to the Responses API, which is not scripted.
    command = [sys.executable, "examples/langchain_tools.py"]
    assert len(check_agent(guarded, owner, *command, model="another")) == 3
    assert len(await pages(keyed, owner)) == 1


def test_the_code_in_the_docs_is_code_that_the_tests_run():
    files = [
        *ROOT.glob("examples/*.py"),
        ROOT / "examples/vercel-ai/chat.ts",
        *ROOT.glob("tests/api/tools/generated/client.*"),
    ]
    tested = "\n".join(line.strip() for file in files for line in file.read_text().splitlines())
    docs = (ROOT / "docs/integrations.md").read_text()
    blocks = re.findall(r"```(?:python|ts)\n(.*?)```", docs, re.DOTALL)
    assert blocks
    for block in blocks:
        assert "\n".join(line.strip() for line in block.splitlines()) in tested
