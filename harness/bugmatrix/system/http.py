"""The one door to HTTP: retries, credentials, and downloads that are checked."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Container
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote, urlsplit

from bugmatrix.errors import HostError, InputError
from bugmatrix.system.progress import Advance
from bugmatrix.system.text import size_text, without_credentials

if TYPE_CHECKING:
    import requests

T = TypeVar("T")
_PAUSES = (0.25, 1, 3)
_PASSING = frozenset({429, *range(500, 600)})
_LONGEST_PAUSE = 60
_TIMEOUT = (10, 120)  # to connect, and between two reads


class _PassingError(Exception):
    """A failure that another try may not meet."""

    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


class Http:
    def __init__(self) -> None:
        self._logins: dict[str, tuple[str, str]] = {}
        self._local = threading.local()
        self.closed = threading.Event()

    def close(self) -> None:
        """Make the downloads of all threads end."""
        self.closed.set()

    def take_login(self, url: str) -> str:
        """Keep a URL's credentials for its host, and give the URL without them."""
        parts = urlsplit(url)
        clean = without_credentials(url)
        if parts.username is not None:
            login = unquote(parts.username), unquote(parts.password or "")
            self._logins[urlsplit(clean).netloc] = login
        return clean

    def get(
        self,
        url: str,
        headers: dict[str, str] | None = None,
        *,
        retry: bool = True,
        passing: Container[int] = _PASSING,
        limit: int = 256 << 20,
    ) -> "requests.Response":
        """Any answer, but those with a `passing` status are retried, then raised as `HostError`."""

        def attempt() -> "requests.Response":
            with self._request("GET", url, headers, passing) as response:
                body = bytearray()
                for chunk in response.iter_content(1 << 16):
                    body += chunk
                    if len(body) > limit:
                        raise InputError(f"{url}: the answer is larger than {size_text(limit)}.")
                response._content = bytes(body)  # requests has no public way to cap a body
                return response

        return self._retrying(url, attempt, retry)

    def size(self, url: str) -> int | None:
        response = self._retrying(url, lambda: self._request("HEAD", url))
        response.close()
        length = response.headers.get("Content-Length", "")
        return int(length) if response.ok and length.isdigit() else None

    def download(self, url: str, target: Path, sha256: str | None, advance: Advance) -> str:
        """Fetch to `target`, going on from where a broken try stopped. Gives the file's hash."""
        hasher, have = hashlib.sha256(), 0

        def start_over() -> None:
            nonlocal hasher, have
            advance(-have)
            hasher, have = hashlib.sha256(), 0

        def attempt() -> str:
            nonlocal have
            headers = {"Accept-Encoding": "identity"} | (
                {"Range": f"bytes={have}-"} if have else {}
            )
            with self._request("GET", url, headers) as response:
                if not response.ok:
                    raise HostError(f"Cannot fetch {url}: HTTP {response.status_code}.")
                if response.status_code != 206:
                    start_over()
                with target.open("ab" if have else "wb") as file:
                    for chunk in response.iter_content(1 << 20):
                        if self.closed.is_set():
                            raise HostError(f"The download of {url} was cancelled.")
                        file.write(chunk)
                        hasher.update(chunk)
                        have += len(chunk)
                        advance(len(chunk))
            found = hasher.hexdigest()
            if sha256 and found != sha256:
                start_over()
                raise _PassingError(f"its SHA-256 hash is {found}, but the index says {sha256}")
            return found

        return self._retrying(url, attempt)

    def _request(
        self,
        method: str,
        url: str,
        headers: dict[str, str] | None = None,
        passing: Container[int] = _PASSING,
    ) -> "requests.Response":
        import requests

        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        session: requests.Session = self._local.session
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
        response = session.request(
            method,
            url,
            headers=headers,
            auth=self._logins.get(urlsplit(url).netloc),
            stream=True,
            timeout=_TIMEOUT,
            verify=bundle or True,
        )
        if response.status_code in passing:
            asked = response.headers.get("Retry-After", "")
            response.close()
            raise _PassingError(
                f"HTTP {response.status_code}", int(asked) if asked.isdigit() else 0
            )
        return response

    def _retrying(self, url: str, attempt: Callable[[], T], retry: bool = True) -> T:
        import requests

        pauses = list(_PAUSES) if retry else []
        while True:
            try:
                return attempt()
            except (_PassingError, requests.RequestException) as failure:
                asked = getattr(failure, "pause", 0)
                if (
                    not pauses
                    or asked > _LONGEST_PAUSE
                    or self.closed.wait(max(pauses.pop(0), asked))
                ):
                    message = f"Cannot fetch {url}: {_cause(failure)}."
                    raise HostError(without_credentials(message)) from failure


def _cause(failure: Exception) -> str:
    """The few words that matter, out of the nested reprs that urllib3 makes."""
    text = str(failure)
    if "IncompleteRead" in text:
        return "the server sent only a part of it"
    found = re.search(r"\[(?:Errno -?\d+|SSL[^\]]*)\] ([^'\")(]+)|(timed out)", text)
    return (found[1] or found[2]).strip() if found else text.rstrip(".")
