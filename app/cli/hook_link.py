"""Which server the hook talks to, and how. Not with httpx, which takes too long to load."""

import http.client
import json
import os
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from app.domain.errors import GamError

DEFAULT_URL = "http://127.0.0.1:5000"


class Link(NamedTuple):
    url: str = DEFAULT_URL
    api_key: str = ""
    # In place of the repository.
    owner: str = ""
    # Searched too.
    person: str = ""

    def call(self, path: str, body: dict[str, Any] | None, seconds: float) -> Any:
        """In a thread, since a socket's timeout bounds neither a look-up nor a slow answer."""
        outcome: SimpleQueue[tuple[int, bytes] | Exception] = SimpleQueue()

        def send() -> None:
            try:
                outcome.put(self._send(path, body))
            except Exception as error:
                outcome.put(error)

        Thread(target=send, daemon=True).start()
        try:
            answer = outcome.get(timeout=max(seconds, 0))
        except Empty:
            raise GamError(f"{self.url} did not answer in time.") from None
        if isinstance(answer, Exception):
            raise GamError(f"No answer from {self.url} ({type(answer).__name__}). Run `gam serve`.")
        status, content = answer
        with suppress(ValueError, LookupError, TypeError):
            if status == 200:
                return json.loads(content)
            raise GamError(json.loads(content)["detail"])
        raise GamError(f"{self.url} answered {status}. Is it a GAM server?")

    def _send(self, path: str, body: dict[str, Any] | None) -> tuple[int, bytes]:
        url = urlsplit(self.url)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        headers = {"Content-Type": "application/json"}
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key}"
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        with closing(kind(url.netloc)) as connection:
            connection.request(method, url.path + path, content, headers)
            response = connection.getresponse()
            return response.status, response.read()


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def link_file() -> Path:
    return claude_folder() / "gam.json"


def full_url(url: str) -> str:
    return (url if "://" in url else f"http://{url}").rstrip("/")


def load_link() -> Link:
    """What `gam connect` saved, under the variables `GAM_URL`, `GAM_API_KEY` and so on."""
    saved = Link()
    with suppress(FileNotFoundError):
        saved = Link(**json.loads(link_file().read_bytes()))
    variables = {name: os.environ.get(f"GAM_{name.upper()}", "").strip() for name in Link._fields}
    url = full_url(variables.pop("url") or saved.url)
    # The saved key is for the saved server alone.
    link = saved if url == saved.url else saved._replace(url=url, api_key="")
    return link._replace(**{name: value for name, value in variables.items() if value})
