"""Large, slow and stalled clients. Those with a socket call a server on loopback."""

import contextlib
import gzip
import http.client
import json
import select
import socket
import threading
import time
from urllib.parse import urlsplit

import pytest

from server_picture import served
from skipflow_tf.server.app import create_app
from skipflow_tf.server.settings import Limits

BODY, GZIP = json.dumps({"texts": ["An essay."]}).encode(), {"Content-Encoding": "gzip"}
GRACE = 0.5
PATIENCE = 20  # Seconds, after which a test gives up on what should have happened long before.


def head(length, path="/score"):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def status_from(client):
    reply = http.client.HTTPResponse(client)
    reply.begin()
    reply.read()
    return reply.status


def is_dropped(client, drip):
    """Whether the server ends the connection, although `drip` keeps arriving."""
    try:
        for _ in range(PATIENCE * 20):
            client.sendall(drip)
            time.sleep(0.05)
    except ConnectionError:
        return True
    return False


@pytest.fixture
def serving(scorer):
    """Starts a server, and gives a function that connects to it and sends the first bytes."""
    with contextlib.ExitStack() as stack:

        def start(**limits):
            url = stack.enter_context(served(create_app(scorer, limits=Limits(**limits))))

            def connect(sent=b""):
                client = socket.create_connection(("127.0.0.1", urlsplit(url).port), PATIENCE)
                stack.enter_context(client).sendall(sent)
                return client

            return connect

        yield start


@pytest.fixture
def scoring_waits(engine, monkeypatch):
    """Holds up the scorer from now on. Gives an event that it sets, and one that lets it go on."""

    def hold():
        read, started, go_on = engine.read, threading.Event(), threading.Event()

        def read_later(texts):
            started.set()
            go_on.wait(PATIENCE)
            return read(texts)

        monkeypatch.setattr(engine, "read", read_later)
        return started, go_on

    return hold


def test_requests_past_a_limit_of_size_are_refused(client_of, scorer):
    client = client_of(scorer, limits=Limits(essays=2, megabytes=1))
    large = json.dumps({"texts": ["a" * 2**20]}).encode()
    for reply, cause in [
        (client.post("/score", json={"texts": ["a"] * 3}), "3 essays. The limit is 2"),
        (client.post("/v1/models/skipflow:predict", json={"inputs": ["a"] * 3}), "limit is 2"),
        (client.post("/score", content=large), "over 1 MB"),
        (client.post("/score", content=iter([large])), "over 1 MB"),  # Chunked.
        (client.post("/score", content=gzip.compress(large) * 500, headers=GZIP), "over 1 MB"),
        (client.post("/read", files={"files": ("a.txt", large)}), "over 1 MB"),
    ]:
        assert reply.status_code == 413 and cause in reply.json()["error"]


def test_a_body_may_be_packed_with_gzip(client):
    packed = gzip.compress(BODY)
    plain = client.post("/score", content=BODY).json()["scores"]
    assert client.post("/score", content=packed, headers=GZIP).json()["scores"] == plain
    for damaged in (BODY, packed[:-3], packed[:10] + b"\xff" * 20):
        reply = client.post("/score", content=damaged, headers=GZIP)
        assert reply.status_code == 400 and "gzip" in reply.json()["error"]


def test_a_full_queue_refuses_until_there_is_room(serving, scoring_waits):
    connect = serving(queue=1)
    started, go_on = scoring_waits()
    first = connect(head(len(BODY)) + BODY)
    assert started.wait(PATIENCE)
    assert status_from(connect(head(len(BODY)) + BODY)) == 503
    go_on.set()
    assert status_from(first) == 200
    assert status_from(connect(head(len(BODY)) + BODY)) == 200


def test_slow_senders_keep_nobody_out(serving):
    connect = serving()
    slow = [connect(head(len(BODY)) + BODY[:1]) for _ in range(Limits.queue)]
    assert status_from(connect(head(len(BODY)) + BODY)) == 200
    slow[0].sendall(BODY[1:])
    assert status_from(slow[0]) == 200


def test_unfinished_bodies_cannot_pile_up_in_memory(serving):
    connect = serving(queue=1, megabytes=1)
    clients = [connect(head(2**20) + b" " * 700_000) for _ in range(3)]
    (refused, *_), _, _ = select.select(clients, [], [], PATIENCE)
    assert status_from(refused) == 503


@pytest.mark.parametrize("head_start", [0, 1_000_000])
def test_a_body_that_drips_meets_a_deadline(serving, head_start):
    client = serving(grace_seconds=GRACE)(head(2_000_000) + b" " * head_start)
    for _ in range(PATIENCE * 20):
        if select.select([client], [], [], 0.05)[0]:
            break
        client.sendall(b" ")
    else:
        pytest.fail("It is still waiting.")
    assert status_from(client) == 408


@pytest.mark.slow
def test_a_steady_body_on_a_slow_line_may_take_longer_than_the_grace(serving):
    client = serving(grace_seconds=1)(head(15 * 1000 + len(BODY)))
    for _ in range(15):
        client.sendall(b" " * 1000)
        time.sleep(0.1)
    client.sendall(BODY)
    assert status_from(client) == 200


def test_scoring_may_take_longer_than_the_grace(serving, scoring_waits):
    connect = serving(grace_seconds=GRACE)
    started, go_on = scoring_waits()
    client = connect(head(len(BODY)) + BODY)
    assert started.wait(PATIENCE)
    assert connect().recv(1) == b""  # An idle connection, which came later, is dropped.
    go_on.set()
    assert status_from(client) == 200


@pytest.mark.parametrize(
    "start",
    [
        b"GET /health HTTP/1.1\r\nHost: local",
        b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\nGET /",
        head(2**40),
    ],
    ids=["headers", "the next request's headers", "the body of a refused request"],
)
def test_a_connection_that_drips_outside_a_route_is_dropped(serving, start):
    assert is_dropped(serving(grace_seconds=GRACE)(start), b"a")


def test_endless_headers_are_dropped(serving):
    assert is_dropped(serving(grace_seconds=600)(b"GET / HTTP/1.1\r\nCookie: "), b"a" * 50_000)


def large_sheet():
    """A request whose reply is more than the system's buffers hold."""
    rows = [["a" * 30_000]] * 400
    sheet = {"columns": ["a"], "rows": rows, "scores": [{}] * len(rows), "format": "csv"}
    body = json.dumps(sheet).encode()
    return head(len(body), "/sheet") + body


def test_a_reply_that_is_not_read_is_dropped(serving):
    client = serving(grace_seconds=1, slowest_rate=10**8)(large_sheet())
    assert client.recv(12) == b"HTTP/1.1 200"
    assert is_dropped(client, b"\n")


def test_a_slow_reader_keeps_nobody_out_and_gets_the_whole_reply(serving, scoring_waits):
    connect = serving(queue=1, grace_seconds=1)
    started, go_on = scoring_waits()
    go_on.set()
    reader = connect(large_sheet())
    (reply := http.client.HTTPResponse(reader)).begin()
    reader.sendall(head(len(BODY)) + BODY)  # Its reply has to wait behind the first.
    assert started.wait(PATIENCE)
    assert connect().recv(1) == b""  # The grace has passed.
    assert status_from(connect(head(len(BODY)) + BODY)) == 200
    assert len(reply.read()) > 12_000_000
