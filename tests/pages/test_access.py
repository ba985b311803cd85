"""The token gate, against a real server on loopback."""

import socket
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from dashboard import UI, serving
from typer.testing import CliRunner

from splitproof.core.cli.commands.ui import APP
from splitproof.core.cli.main import build
from splitproof.pages.parts import access

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}
DOORS = {
    "page": ("GET", "/", {}),
    "deep link": ("GET", "/gates?run=x", {}),
    "websocket": ("GET", "/_stcore/stream", UPGRADE),
    "upload": ("PUT", "/_stcore/upload_file/session/file", {}),
    "download": ("GET", "/media/file.zip", {}),
    "health": ("GET", "/_stcore/health", {}),
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Started in the folder of someone's own Streamlit app, whose settings must not reach it."""
    (settings := tmp_path_factory.mktemp("work") / ".streamlit").mkdir()
    (settings / "config.toml").write_text('server.baseUrlPath = "theirs"')
    with serving(settings.parent, tmp_path_factory.mktemp("home"), "--share") as up:
        yield up


def ask(server, method, path, headers=None, **more):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request(method, path, headers=(headers or {}) | more)
    response = connection.getresponse()
    body = response.read() if response.status != 101 else b""
    connection.close()
    return response, body.decode(errors="replace")


def cookie(server):
    response, _ = ask(server, "GET", f"/?{urlsplit(server.visitor_link).query}")
    return response.headers["set-cookie"].partition(";")[0]


@pytest.mark.parametrize("door", DOORS)
def test_nothing_answers_without_the_token(shared, door):
    wrong = cookie(shared)[:-3] + "xyz"
    for headers in ({}, {"Cookie": wrong}):
        response, body = ask(shared, *DOORS[door], **headers)
        assert response.status == 403
        assert body == access.REFUSAL or door == "websocket"


@pytest.mark.parametrize("door", DOORS)
def test_the_cookie_opens_every_door(shared, door):
    response, body = ask(shared, *DOORS[door], Cookie=cookie(shared))
    assert body != access.REFUSAL
    # Streamlit itself refuses an upload without a session, and has no such file.
    assert response.status == {"websocket": 101, "upload": 403, "download": 404}.get(door, 200)


def test_the_token_is_traded_for_a_cookie_and_leaves_the_address(shared):
    response, _ = ask(shared, "GET", f"/gates?run=a&{urlsplit(shared.visitor_link).query}")
    assert (response.status, response.headers["location"]) == (303, "/gates?run=a")
    assert "HttpOnly" in response.headers["set-cookie"]
    assert ask(shared, "GET", "/?token=wrong")[0].status == 403


@pytest.mark.parametrize("door", ["page", "websocket", "download"])
def test_another_host_name_or_origin_is_refused(shared, door):
    token = cookie(shared)
    assert ask(shared, *DOORS[door], Cookie=token, Host="other.invalid")[0].status == 400
    assert ask(shared, *DOORS[door], Cookie=token, Origin="http://localhost:1")[0].status == 403


@pytest.mark.parametrize(
    "command", [UI, ("streamlit", "run", APP, "--server.port")], ids=["ui", "streamlit run"]
)
def test_by_default_only_the_printed_link_opens_it_and_no_other_account_gets_that(
    command, tmp_path
):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n')
    browser.chmod(0o700)
    with serving(tmp_path, tmp_path / "home", command=command, browser=browser) as server:
        assert {ask(server, *door)[0].status for door in DOORS.values()} == {403}
        assert ask(server, "GET", "/?token=")[0].status == 403
        assert server.visitor_link is None
        query = urlsplit(server.owner_link).query
        own = ask(server, "GET", f"/?{query}")[0].headers["set-cookie"].partition(";")[0]
        assert ask(server, *DOORS["websocket"], Cookie=own)[0].status == 101

        while not (tmp_path / "arguments").exists():
            time.sleep(0.05)
        assert ask(server, "GET", "/", Cookie=own)[0].status == 200
        opened = Path.from_uri((tmp_path / "arguments").read_text().strip())
        assert server.owner_link in opened.read_text()
        assert opened.stat().st_mode & 0o077 == 0
        token = query.removeprefix("token=").encode()
        files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".log"]
        assert [path for path in files if token in path.read_bytes()] == [opened]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--data", "nowhere"], "is not a folder"), (["--address", "lab"], "not an IPv4 address")],
)
def test_bad_options_get_one_message(options, message):
    result = CliRunner().invoke(build("ui"), ["ui", *options])
    assert result.exit_code == 2
    assert message in result.output


def test_a_busy_port_gets_one_message():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = CliRunner().invoke(build("ui"), ["ui", "--port", str(busy.getsockname()[1])])
    assert result.exit_code == 2
    assert "try another --port" in result.output
