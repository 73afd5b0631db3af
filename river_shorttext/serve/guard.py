"""Who may ask. A browser on this machine will send whatever any site tells it to."""

import base64
import functools
import hmac
import ipaddress
from typing import Any
from urllib.parse import urlsplit

from river_shorttext.serve.errors import Refusal

SHORTEST_TOKEN = 8


class Guard:
    def __init__(self, token: str | None, hosts: tuple[str, ...]) -> None:
        if token is not None and len(token) < SHORTEST_TOKEN:
            raise ValueError(f"a token needs at least {SHORTEST_TOKEN} characters")
        self._token = token and token.encode()
        self._hosts = {"localhost", *(_name_in(host) for host in hosts)}
        self._knows = functools.lru_cache(64)(self._is_own)

    def check(self, scope: dict[str, Any]) -> None:
        headers = dict(scope["headers"])
        if not self._knows(host := headers.get(b"host", b"")):
            raise Refusal("Host: this service has another name; add yours with --allow-host", 403)
        if origin := headers.get(b"origin"):
            is_foreign = origin.partition(b"://")[2].lower() != host.lower()
        else:  # following a link to the page reveals nothing to the site that had the link
            site, target = headers.get(b"sec-fetch-site", b"none"), headers.get(b"sec-fetch-dest")
            is_link = target == b"document" and scope["path"] == "/"
            is_foreign = site not in (b"none", b"same-origin") and not is_link
        if is_foreign:
            raise Refusal("Origin: pages on other sites may not use this service", 403)
        if self._token:
            if not hmac.compare_digest(_secret_in(headers.get(b"authorization", b"")), self._token):
                raise Refusal("Authorization: send the token as `Bearer TOKEN`", 401)
        elif (client := scope.get("client")) and not _is_near(client[0]):
            raise Refusal("Authorization: other machines need a token, and none is set", 403)

    def _is_own(self, header: bytes) -> bool:
        """A foreign site can point its own name at this machine, but not an address."""
        try:
            name = _name_in(header.decode("latin-1"))
            return (
                name in self._hosts or ipaddress.ip_address(name).is_loopback or bool(self._token)
            )
        except ValueError:
            return False


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@functools.lru_cache(64)
def _is_near(client: str) -> bool:
    try:
        return ipaddress.ip_address(client.removeprefix("::ffff:")).is_loopback
    except ValueError:  # a client in this process has a name
        return True


def _name_in(host: str) -> str:
    return urlsplit(f"//{host.replace('@', '/')}").hostname or ""


def _secret_in(authorization: bytes) -> bytes:
    scheme, _, given = authorization.partition(b" ")
    if scheme.lower() != b"basic":
        return given.strip() if scheme.lower() == b"bearer" else b""
    try:
        return base64.b64decode(given).partition(b":")[2]
    except ValueError:
        return b""
