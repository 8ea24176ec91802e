"""The optional bearer token."""

import hmac
import os
import re

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.serving.config import TOKEN_VARIABLE, ServeOptions
from shaped_tf.serving.protocol import RequestError


def read_token(options: ServeOptions) -> str | None:
    """Gives the token in the file, or else in the environment, or None if neither is set."""
    if where := options.auth_token_file:
        token = storage.read_bytes(where).decode("utf-8-sig", errors="replace").strip()
    elif (where := TOKEN_VARIABLE) in os.environ:
        token = os.environ[where].strip()
    else:
        return None
    # An empty secret must not open the server.
    if not re.fullmatch(r"[!-~]+", token):
        raise ShapedError(f"{where} must hold one token, of ASCII characters with no spaces.")
    return token


def check(token: str | None, authorization: str) -> None:
    """Refuses a request whose Authorization header lacks `token`."""
    scheme, _, given = authorization.partition(" ")
    if token is None:
        return
    if scheme.lower() != "bearer" or not hmac.compare_digest(
        given.strip().encode(), token.encode()
    ):
        raise RequestError("This server needs its access token, as 'Authorization: Bearer'.", 401)
