"""Finding the server, and talking to it through restarts."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx
from platformdirs import user_config_path, user_state_path

from conformetry.errors import ConformetryError, UnreachableError

Progress = Callable[[str, float], None]
"""Told what is going on, and how far it is, from 0 to 1."""

_FIRST_CONTACT_SECONDS = 10
_TRY_AGAIN = (429, 502, 503, 504)


def _normal(url: str) -> str:
    return (url if "://" in url else f"http://{url}").partition("#")[0].rstrip("/")


def locate(url: str | None, token: str | None) -> tuple[str, str]:
    """From the arguments, the environment, `conformetry login`, or this user's own server."""
    url, token = (
        url or os.environ.get("CONFORMETRY_URL"),
        token or os.environ.get("CONFORMETRY_TOKEN"),
    )
    token = token or (url or "").partition("#token=")[2]
    for path in (
        user_config_path("conformetry") / "login.json",
        user_state_path("conformetry") / "server.json",
    ):
        with suppress(OSError, ValueError, KeyError):
            saved = json.loads(path.read_text())
            # A saved token goes to its own server only.
            if not url or _normal(url).replace("//localhost:", "//127.0.0.1:") == saved[
                "url"
            ].replace("//localhost:", "//127.0.0.1:"):
                return saved["url"], token or saved["token"]
    if not token:
        raise UnreachableError(
            "No server is known. Start `conformetry-server serve` on this machine, run "
            "`conformetry login URL`, or set CONFORMETRY_URL and CONFORMETRY_TOKEN."
        )
    return _normal(url or "127.0.0.1:8000"), token


def remember(url: str, token: str) -> None:
    """Save a login where only this user can read it."""
    path = user_config_path("conformetry", ensure_exists=True) / "login.json"
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        json.dump({"url": url, "token": token}, file)


class Connection:
    """Requests that are repeated until the server answers them. All of them are safe to repeat."""

    def __init__(self, url: str, token: str, retry_seconds: float) -> None:
        self.url, self._retry_seconds, self._reached = url, retry_seconds, False
        self.progress: Progress | None = None
        try:
            self.http = httpx.Client(
                base_url=f"{url}/v1",
                headers={"Authorization": f"Bearer {token.strip()}"},
                timeout=httpx.Timeout(600, connect=10),
                # A proxy is not for this machine, and loading certificates is slow.
                trust_env=(remote := httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1")),
                verify=remote or url.startswith("https"),
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise UnreachableError(f"The address or the token is not valid: {error}") from None

    @property
    def poll_seconds(self) -> float:
        """How long to let the server wait for a job before it answers."""
        return 0.3 if self.progress else 30

    def insist(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        """The successful response to a request."""
        started, pause = time.monotonic(), 0.05
        while True:
            try:
                response = send()
            except httpx.TransportError as error:
                failure: ConformetryError = UnreachableError(f"Cannot reach {self.url}: {error}")
            else:
                self._reached = True
                if response.is_success:
                    return response
                failure = _refusal(response)
                if response.status_code not in _TRY_AGAIN:
                    raise failure
            patience = (
                self._retry_seconds
                if self._reached
                else min(self._retry_seconds, _FIRST_CONTACT_SECONDS)
            )
            if time.monotonic() - started >= patience:
                raise failure
            time.sleep(pause := min(2 * pause, 2))

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """A request whose body can be sent twice."""
        return self.insist(lambda: self.http.request(method, path, **arguments))


def _refusal(response: httpx.Response) -> ConformetryError:
    with suppress(ValueError, KeyError, TypeError):
        return ConformetryError(response.json()["detail"], response.status_code)
    return ConformetryError(
        f"{response.url} answered {response.status_code} {response.reason_phrase}.",
        response.status_code,
    )
