"""One Chromium for all. Every test also fails on what must never happen in any page."""

import os
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.async_api import expect

from app.providers.local import DEFAULT_MODEL
from tests.api.inspector.chromium import CHROMIUM, launched
from tests.servers import Server, settings_for

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)

_REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) =>
  reportError(new Error(`${event.violatedDirective} blocked ${event.blockedURI}`)));
"""


def require(path, program):
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")


@pytest.fixture(scope="session")
def server(postgres):
    """Their own, as they put in pages by SQL, which other tests would take for damage."""
    with Server(settings_for(postgres.new_database())) as own:
        yield own


@pytest.fixture
def english_only(start):
    """A server that never changes its encoder, so what it cannot read is certain."""
    return start(embedding={"model": DEFAULT_MODEL})


@pytest.fixture(scope="session")
async def browser():
    require(CHROMIUM, "chromium")
    async with launched() as running:
        yield running


@pytest.fixture
def zone():
    """The browser's time zone. A test changes it by `parametrize`."""
    return "UTC"


@pytest.fixture
async def page(browser, zone):
    """A tab with no script error, no violation of the policy and no request to a second host."""
    context = await browser.new_context(
        permissions=["clipboard-read", "clipboard-write"], timezone_id=zone
    )
    context.set_default_timeout(PATIENCE_MS)
    await context.add_init_script(_REPORT_VIOLATIONS)
    tab = await context.new_page()
    faults, hosts = [], set()
    tab.on("pageerror", lambda error: faults.append(error.message))
    context.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    yield tab
    await context.close()
    assert faults == []
    assert len(hosts - {""}) == 1


@pytest.fixture
def visit(page, server, owner):
    """Opens the inspector, by default on the shared server and at the test's owner."""

    async def go(url=server.url, **place):
        await page.goto(f"{url}/#{urlencode({'owner': owner, **place})}")

    return go
