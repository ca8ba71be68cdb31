"""Decides who may call the server, and how much they may send, before any route sees a request."""

import asyncio
import gzip
import io
import logging
import re
import secrets
import time
import traceback
import zlib
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skipflow_tf.server.messages import refusal
from skipflow_tf.server.settings import Limits, is_loopback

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
    """Checks the caller, adds the headers of every reply, and keeps essays out of the log."""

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


class Admission:
    """Decides how much a request may send, how slowly, and whether the queue has room for it.

    A request fills a place in the queue from its body's last byte until its reply is ready.
    Before that it fills only the part of a place that its bytes so far are of the largest request.
    So memory is bounded, and yet clients that send next to nothing keep nobody out.
    """

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._places: dict[object, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        headers, request = MutableHeaders(scope=scope), object()
        megabytes = self._limits.megabytes_for(scope["path"])
        _check_size(int(headers.get("content-length", 0)), megabytes)
        receive = _paced(receive, self._limits)
        receive = _measured(receive, megabytes, lambda part: self._fill(request, part))
        if scope["path"] != "/read":  # Like TensorFlow Serving, take what `curl -d` sends as JSON.
            headers["content-type"] = "application/json"
            if "gzip" in headers.get("content-encoding", "").lower():
                receive = _unpacked(receive, megabytes)

        async def leave_and_send(message: Message) -> None:
            self._places.pop(request, None)
            await send(message)

        try:
            await self._app(scope, receive, leave_and_send)
        finally:
            self._places.pop(request, None)

    def _fill(self, request: object, part: float) -> None:
        self._places.pop(request, None)
        if sum(self._places.values()) >= (queue := self._limits.queue):
            cause = f"The server is busy with {queue} requests, the limit. Try again soon."
            raise HTTPException(503, cause, {"Retry-After": "1"})
        self._places[request] = part


def _check_size(size: int, megabytes: int) -> None:
    if size > megabytes << 20:
        raise HTTPException(413, f"The request is over {megabytes} MB, the limit.")


def _paced(receive: Receive, limits: Limits) -> Receive:
    """Waiting uses up the grace and bytes earn it back, though never to more than at the start."""
    grace = limits.grace_seconds

    async def receive_in_time() -> Message:
        nonlocal grace
        started = time.monotonic()
        try:
            async with asyncio.timeout(grace):
                message = await receive()
        except TimeoutError:
            cause = f"The request stopped, or came at under {limits.slowest_rate:,} bytes a second."
            raise HTTPException(408, cause, {"Connection": "close"}) from None
        earned = len(message.get("body", b"")) / limits.slowest_rate
        grace = min(grace + earned - (time.monotonic() - started), limits.grace_seconds)
        return message

    return receive_in_time


def _measured(receive: Receive, megabytes: int, fill: Callable[[float], None]) -> Receive:
    received = 0

    async def receive_within_limits() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        _check_size(received, megabytes)  # A chunked body states no length.
        fill(received / (megabytes << 20) if message.get("more_body") else 1)
        return message

    return receive_within_limits


def _unpacked(receive: Receive, megabytes: int) -> Receive:
    async def receive_whole() -> Message:
        packed = await Request({"type": "http"}, receive).body()
        try:
            with gzip.open(io.BytesIO(packed)) as file:
                body = await asyncio.to_thread(file.read, (megabytes << 20) + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise HTTPException(400, "The body is not the gzip that its header says.") from None
        _check_size(len(body), megabytes)
        return {"type": "http.request", "body": body}

    return receive_whole
