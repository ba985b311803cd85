"""Who may open the dashboard, and as owner or as visitor.

Every request needs a token, because other accounts on this machine can reach a loopback port.
"""

import html
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from hmac import compare_digest
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from splitproof.core.cli.commands.ui import APP, HOSTS, SHARE
from splitproof.core.common.errors import InputError
from splitproof.core.common.workspace import workspace
from splitproof.pages.parts.streamlit_internals import without_script_path

LOCAL_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
EVERY_INTERFACE = ("", "0.0.0.0", "::")
REFUSAL = "This dashboard needs a token. Open the whole link that it printed when it started."
# Kept in memory, so that no job or browser that the server starts inherits them.
OWNER_TOKEN, VISITOR_TOKEN = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
# Cookies ignore ports, so each server on a machine needs a name of its own.
COOKIE = f"splitproof-{secrets.token_hex(4)}"


def is_shared() -> bool:
    return bool(os.environ.get(SHARE))


def is_visitor() -> bool:
    """Visitors explore runs. They read no files, and start, change and delete nothing."""
    return is_shared() and not _matches(st.context.cookies.get(COOKIE), OWNER_TOKEN)


def require_owner() -> None:
    if is_visitor():
        raise InputError("This is a shared view: only its owner can do that.")


@contextmanager
def announced() -> Iterator[None]:
    """Prints the links, and opens the owner's in a browser. Lasts as long as the server."""
    own_link, public_host = _link(_own_host(), OWNER_TOKEN), _public_hosts()[0]
    lines = [f"Dashboard: {own_link}"]
    if is_shared():
        lines.append(f"Shared view: {_link(public_host, VISITOR_TOKEN)}")
        if public_host in LOCAL_HOSTS:
            lines.append("That link works on this machine. For others, add --address or --host.")
    print(*lines, "Press Ctrl+C to stop.", sep="\n", flush=True)
    if not _has_browser():
        yield
        return
    # Every account can read a browser's command line, so it gets the name of a file that only
    # this account can read, and that file leads on to the link.
    with NamedTemporaryFile(
        "w", prefix="open-", suffix=".html", dir=workspace(), delete_on_close=False
    ) as page:
        page.write(f'<meta http-equiv="refresh" content="0; url={html.escape(own_link)}">')
        page.close()
        address = Path(page.name).as_uri()
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        yield


def _has_browser() -> bool:
    """Without a display, webbrowser would take over the terminal with a text browser."""
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(os.environ.get("BROWSER") or (has_display and sys.stdout.isatty()))


def _link(host: str, token: str) -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{host}:{st.get_option('server.port')}/?token={token}"


def _address() -> str:
    return st.get_option("server.address") or ""


def _own_host() -> str:
    if _address() in EVERY_INTERFACE:
        return "127.0.0.1"
    return f"[{_address()}]" if ":" in _address() else _address()


def _public_hosts() -> list[str]:
    usual = socket.gethostname() if _address() in EVERY_INTERFACE else _own_host()
    return os.environ.get(HOSTS, "").split() or [usual]


def middleware() -> list[Middleware]:
    hosts = [*LOCAL_HOSTS, _own_host(), *_public_hosts()]
    return [Middleware(TrustedHostMiddleware, allowed_hosts=hosts), Middleware(TokenGate)]


class TokenGate:
    """Pure ASGI, because Starlette's BaseHTTPMiddleware lets websockets through."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, lambda message: send(without_script_path(message, APP.name)))

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        is_page = request.scope["type"] == "http"
        if is_page and _is_token(request.query_params.get("token")):
            return _trade_token_for_cookie(request)
        if _is_same_origin(request) and _is_token(request.cookies.get(COOKIE)):
            return self._app
        return PlainTextResponse(REFUSAL, 403) if is_page else WebSocketClose(1008)


def _is_same_origin(request: HTTPConnection) -> bool:
    """Left to Streamlit, a foreign origin makes it look up this machine's public address."""
    origin = request.headers.get("origin")
    return origin is None or urlsplit(origin).netloc == request.headers.get("host")


def _trade_token_for_cookie(request: HTTPConnection) -> Response:
    """Keeps the token out of the address bar, and so out of screenshots and copied links."""
    url = request.url.remove_query_params("token")
    response = RedirectResponse(f"/{url.path.lstrip('/')}?{url.query}".rstrip("?"), 303)
    token, secure = request.query_params["token"], url.scheme == "https"
    response.set_cookie(COOKIE, token, httponly=True, samesite="lax", secure=secure)
    return response


def _is_token(offered: str | None) -> bool:
    return _matches(offered, OWNER_TOKEN) or (is_shared() and _matches(offered, VISITOR_TOKEN))


def _matches(offered: str | None, token: str) -> bool:
    return compare_digest((offered or "").encode(), token.encode())
