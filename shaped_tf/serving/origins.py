"""Keeping other sites' pages from calling the server through a visitor's browser.

Such a page can post to any address. It can also point its own name at 127.0.0.1, which is called
DNS rebinding, and then read the answers. The first shows in `Origin`, and the second in `Host`.
"""

import ipaddress
import urllib.parse

from starlette.requests import Request

from shaped_tf.serving.config import ServeOptions
from shaped_tf.serving.protocol import RequestError

_ANY = "*"
_SHOWN_CHARACTERS = 100


class Origins:
    """The names that the server answers to, and the pages that may post to it.

    Args:
        is_loopback: Whether the server listens on loopback. One that listens on a network has
            names that it cannot know, so it answers to any unless some are listed.
    """

    def __init__(self, options: ServeOptions, is_loopback: bool) -> None:
        self._listed = {_host_name(name) for name in options.allowed_hosts.split(",")} - {""}
        self._own = {"localhost", _host_name(options.host)}
        self._answers_any = _ANY in self._listed or not (is_loopback or self._listed)

    def check(self, request: Request) -> None:
        """Refuses a request for another host, and a post from another origin's page."""
        host = request.headers.get("host", "")
        if host and not self._answers_to(_host_name(host)):
            raise _refusal(f"This server does not answer to {host[:_SHOWN_CHARACTERS]!r}.")
        origin = request.headers.get("origin")
        if origin is None or request.method in ("GET", "HEAD"):
            return
        is_own_page = origin.partition("://")[2].lower() == host.lower() != ""
        # A proxy may have rewritten Host, but the browser knows where its page came from.
        is_own_page |= request.headers.get("sec-fetch-site") == "same-origin"
        if not is_own_page and _host_name(origin) not in self._listed:
            raise _refusal(f"A page from {origin[:_SHOWN_CHARACTERS]!r} may not call this server.")

    def _answers_to(self, name: str) -> bool:
        return self._answers_any or name in self._own | self._listed or _is_address(name)


def _host_name(address: str) -> str:
    """Gives the name in a URL or in "name:port", in lower case, or "" if there is none."""
    try:
        url = urllib.parse.urlsplit("//" + address.strip().rpartition("://")[2])
    except ValueError:
        return ""
    return (url.hostname or "").removesuffix(".")


def _is_address(name: str) -> bool:
    """An IP address is not looked up, so nobody can point it elsewhere."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _refusal(cause: str) -> RequestError:
    return RequestError(f"{cause} If that is your proxy, give its name in --allowed_hosts.", 403)
