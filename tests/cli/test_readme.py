import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_first_calls_give_the_context_shown(server):
    [calls] = re.findall(r"```sh\n(curl .*?)```", README, re.DOTALL)
    [shown] = re.findall(r"```text\n(.*?)\n```", README, re.DOTALL)
    answers = [
        json.loads(
            subprocess.check_output(call.replace("http://127.0.0.1:5000", server.url), shell=True)
        )
        for call in calls.split("\n\n")
    ]
    assert answers[0]["created"]
    assert answers[1]["formatted_context"] == shown


def test_every_page_of_the_manual_is_listed():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", one.lower()).replace(" ", "-") for one in headings]
            assert anchor in slugs, f"{path}#{anchor}"
