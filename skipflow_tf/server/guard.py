"""Decides who may call the server, before any route sees a request."""

import logging
import re
import secrets
import traceback

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skipflow_tf.server.messages import refusal
from skipflow_tf.server.settings import is_loopback

logger = logging.getLogger(__name__)

# The pages themselves say nothing about the scorer, and one of them has to ask for the token.
_PUBLIC = re.compile(r"/(health|docs|openapi\.json|static[\w-]*/.*)?")
_FROM_PROXY = re.compile(r"(x-)?forwarded(-.+)?|via|.+-(real|client|connecting)-ip")
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_DOCS_POLICY = _POLICY.replace("'self'", "'self' 'unsafe-inline'", 1)  # For Swagger UI.
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] += [*_HEADERS, (b"content-security-policy", policy.encode())]
            await send(message)

        try:
            self._check_caller(scope)
            return await self._app(scope, receive, send_with_headers)
        except HTTPException as error:
            response = refusal(error.status_code, error.detail, error.headers)
        except ClientDisconnect:
            return None
        except Exception as error:  # Its message may quote an essay, so only its place is logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            logger.error("error: a request failed with %s at\n%s", type(error).__name__, place)
            response = refusal(500, "The server failed on this request. Its log says where.")
        return await response(scope, receive, send_with_headers)

    def _check_caller(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        # A proxy calls from this machine for people who are not on it. Many releases of nginx add
        # no header unless told to, but speak HTTP/1.0, which browsers and libraries do not.
        is_proxied = scope["http_version"] == "1.0" or any(map(_FROM_PROXY.fullmatch, headers))
        if is_proxied and not self._token:
            cause = "A request through a proxy, or in HTTP/1.0, needs a server with SKIPFLOW_TOKEN."
            raise HTTPException(403, cause)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A site that rebinds its name to this machine passes for the same origin, but sends
        # that name as the Host. Where there is a token, the site does not have it.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            raise HTTPException(403, "The Host header must be localhost or a loopback address.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "The Origin header shows another site's page as the caller.")
        if self._token and not _PUBLIC.fullmatch(scope["path"]):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(given.strip().encode(), self._token.encode())
            if scheme.lower() != "bearer" or not is_right:
                cause = "The token is missing or wrong. Send it as Authorization: Bearer TOKEN."
                raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
