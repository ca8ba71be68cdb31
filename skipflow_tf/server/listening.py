"""The socket, and uvicorn set up to log nothing about requests."""

import asyncio
import functools
import logging
import socket
from typing import Any, cast

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.server.settings import Limits

_MOST_HEADER_BYTES = 64 << 10


def server_for(app: FastAPI) -> uvicorn.Server:
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # It remarks on bad uploads.
    config = uvicorn.Config(
        app,
        http=cast(type, functools.partial(Connection, app.state.limits)),
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


def bound_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror or error).partition(" (while")[0]
        raise SkipFlowError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class Connection(HttpToolsProtocol):
    """Drops a connection that stalls where no route can see it: before a request, or in a reply.

    uvicorn alone waits for ever there, and has no setting for it. It takes a protocol of our own,
    but does not document the class that this one extends. `tests/server/test_limits.py` fails if
    a release stops calling these methods.
    """

    def __init__(self, limits: Limits, **settings: Any) -> None:
        super().__init__(**settings)
        self._limits = limits
        self._unanswered = self._header_bytes = 0
        self._dropping: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_deadline()

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)  # Until the parser finds the end of them.
        super().data_received(data)
        if self._header_bytes > _MOST_HEADER_BYTES:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._unanswered += 1
        self._header_bytes = 0
        self._set_deadline()

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._header_bytes = 0

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._unanswered -= 1
        self._set_deadline()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._set_deadline()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._set_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._clear_deadline()

    def _set_deadline(self) -> None:
        """There is none while a route has the turn. `Admission` times the body."""
        self._clear_deadline()
        if (unsent := self.transport.get_write_buffer_size()) or not self._unanswered:
            seconds = self._limits.grace_seconds + unsent / self._limits.slowest_rate
            self._dropping = asyncio.get_running_loop().call_later(seconds, self.transport.abort)

    def _clear_deadline(self) -> None:
        if self._dropping:
            self._dropping.cancel()
