"""Decides how much a request may send, how slowly, and whether the queue has room for it."""

import asyncio
import gzip
import io
import time
import zlib
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skipflow_tf.server.settings import Limits


class Admission:
    """A request fills a place in the queue from its body's last byte until its reply is ready.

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
