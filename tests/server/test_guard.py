import socket
from urllib.parse import urlsplit

import pytest

from server_picture import served
from skipflow_tf import SkipFlowError
from skipflow_tf.server.app import create_app
from skipflow_tf.server.listening import bound_socket
from skipflow_tf.server.settings import check_token

TOKEN, BODY = "a-secret-of-some-length", {"texts": ["An essay."]}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example.org"])
def test_any_host_but_loopback_needs_a_token(host):
    with pytest.raises(SkipFlowError, match="needs a token"):
        check_token(host, None)
    with pytest.raises(SkipFlowError, match="16 characters or more"):
        check_token(host, "short")
    check_token(host, TOKEN)


def test_a_token_guards_all_but_the_pages(client_of, scorer):
    client = client_of(scorer, token=TOKEN)
    for wrong in ("", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN}x", "Bearer é".encode()):
        assert client.post("/score", json=BODY, headers={"Authorization": wrong}).status_code == 401
    for path in (
        "/read",
        "/sheet",
        "/explain",
        "/markbook",
        "/class",
        "/v1/models/skipflow:predict",
    ):
        assert client.post(path).status_code == 401
    assert client.get("/scorer").status_code == 401
    for path in ("/", "/static/main.js", "/health", "/docs"):
        assert client.get(path).status_code == 200
    assert client.get("/openapi.json").json()["security"] == [{"token": []}]
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "essays.example.org"}
    assert client.post("/score", json=BODY, headers=right).status_code == 200


@pytest.mark.parametrize(
    ("host", "origin", "cause"),
    [
        ("localhost:8501", "http://localhost:8501", None),
        ("[::1]:8501", "http://[::1]:8501", None),
        ("127.0.0.1:8501", "https://example.org", "Origin"),
        ("127.0.0.1:8501", "http://127.0.0.1:3000", "Origin"),
        ("127.0.0.1:8501", "null", "Origin"),
        ("rebound.example.org:8501", "http://rebound.example.org:8501", "Host"),
        ("127.0.0.1.example.org", None, "Host"),
    ],
)
def test_another_sites_page_cannot_call_it(client, host, origin, cause):
    headers = {"Host": host} | ({"Origin": origin} if origin else {})
    reply = client.post("/score", json=BODY, headers=headers)
    assert reply.status_code == (403 if cause else 200)
    assert not cause or cause in reply.json()["error"]
    assert "access-control-allow-origin" not in reply.headers
    assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
    assert reply.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    "header",
    ["X-Forwarded-For", "X-Forwarded-Host", "Forwarded", "Via", "X-Real-IP", "CF-Connecting-IP"],
)
def test_a_proxy_is_served_only_with_a_token(client, client_of, scorer, header):
    headers = {header: "127.0.0.1", "Authorization": f"Bearer {TOKEN}"}
    for reply in (
        client.post("/score", json=BODY, headers=headers),
        client.get("/", headers=headers),
    ):
        assert reply.status_code == 403 and "SKIPFLOW_TOKEN" in reply.json()["error"]
    guarded = client_of(scorer, token=TOKEN)
    assert guarded.post("/score", json=BODY, headers=headers).status_code == 200


def test_a_proxy_that_adds_no_header_is_known_by_its_version(scorer):
    with (
        served(create_app(scorer)) as url,
        socket.create_connection(("127.0.0.1", urlsplit(url).port)) as proxy,
    ):
        proxy.sendall(b"GET /scorer HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert proxy.recv(12) == b"HTTP/1.1 403"


def test_a_failure_is_logged_without_the_essay(client, engine, monkeypatch):
    logged = []
    monkeypatch.setattr(
        "skipflow_tf.server.guard.logger.error", lambda *parts: logged.append(parts)
    )
    monkeypatch.setattr(engine, "read", lambda texts: {}[texts[0]])
    reply = client.post("/score", json={"texts": ["Private words."]})
    assert reply.status_code == 500
    assert "KeyError" in str(logged) and "Private" not in str(logged) + reply.text


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SkipFlowError, match=f"port {port}: .* Choose another --port"):
            bound_socket("127.0.0.1", port)
