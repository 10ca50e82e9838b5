"""Trailing slashes, as seen through a proxy that takes a prefix off the path."""

from urllib.parse import urljoin

import pytest

PUBLIC = "https://example.com/tools/gam"


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("/pages/?owner_id=a%2Fb", "/pages?owner_id=a%2Fb"),
        ("/health/live/", "/health/live"),
        ("/docs/", "/docs"),
    ],
)
async def test_a_redirect_stays_under_the_prefix(api, path, meant):
    response = await api.get(path)
    assert response.status_code == 307
    assert urljoin(PUBLIC + path, response.headers["location"]) == PUBLIC + meant


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
async def test_mcp_answers_with_no_redirect(api, path):
    response = await api.post(
        path,
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
        headers={"Accept": "application/json, text/event-stream"},
    )
    assert response.status_code == 200
    assert "gam_research" in {tool["name"] for tool in response.json()["result"]["tools"]}
