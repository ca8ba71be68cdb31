"""The socket, and uvicorn set up to log nothing about requests."""

import functools
import logging
import socket
from typing import cast

import uvicorn
from fastapi import FastAPI

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.server.connection import Connection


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
