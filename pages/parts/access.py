"""Who may open the dashboard, and as owner or as visitor.

`splitproof ui` settles this at launch and passes it on in the environment.
"""

import os
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from splitproof.core.cli.commands.ui import APP, HOSTS, OWNER_TOKEN, VISITOR_TOKEN
from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint

LOCAL_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
REFUSAL = "This dashboard needs a token. Open the whole link that `splitproof ui` printed."


def is_visitor() -> bool:
    """Visitors explore runs. They read no files, and start, change and delete nothing."""
    if not os.environ.get(OWNER_TOKEN):
        return False
    return not _matches(st.context.cookies.get(_cookie_name()), OWNER_TOKEN)


def require_owner() -> None:
    if is_visitor():
        raise InputError("This is a shared view: only its owner can do that.")


def middleware() -> list[Middleware]:
    hosts = LOCAL_HOSTS + os.environ.get(HOSTS, "").split()
    return [Middleware(TrustedHostMiddleware, allowed_hosts=hosts), Middleware(TokenGate)]


class TokenGate:
    """Pure ASGI, because Starlette's BaseHTTPMiddleware lets websockets through."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, lambda message: send(_without_script_path(message)))

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        is_page = request.scope["type"] == "http"
        if is_page and _is_token(request.query_params.get("token")):
            return _trade_token_for_cookie(request)
        if _is_same_origin(request) and _is_admitted(request):
            return self._app
        return PlainTextResponse(REFUSAL, 403) if is_page else WebSocketClose(1008)


def _without_script_path(message: Message) -> Message:
    """Streamlit tells each browser where app.py lies, and that path may hold a user's name."""
    if APP.name.encode() not in (message.get("bytes") or b""):
        return message
    sent = ForwardMsg.FromString(message["bytes"])
    if sent.HasField("new_session"):
        sent.new_session.main_script_path = APP.name
    return {**message, "bytes": sent.SerializeToString()}


def _is_admitted(request: HTTPConnection) -> bool:
    if os.environ.get(OWNER_TOKEN):
        return _is_token(request.cookies.get(_cookie_name()))
    return ip_address(request.scope["server"][0]).is_loopback


def _is_same_origin(request: HTTPConnection) -> bool:
    """Left to Streamlit, a foreign origin makes it look up this machine's public address."""
    origin = request.headers.get("origin")
    return origin is None or urlsplit(origin).netloc == request.headers.get("host")


def _trade_token_for_cookie(request: HTTPConnection) -> Response:
    """Keeps the token out of the address bar, and so out of screenshots and copied links."""
    url = request.url.remove_query_params("token")
    response = RedirectResponse(f"/{url.path.lstrip('/')}?{url.query}".rstrip("?"), 303)
    token, secure = request.query_params["token"], url.scheme == "https"
    response.set_cookie(_cookie_name(), token, httponly=True, samesite="lax", secure=secure)
    return response


def _is_token(offered: str | None) -> bool:
    return _matches(offered, OWNER_TOKEN) or _matches(offered, VISITOR_TOKEN)


def _matches(offered: str | None, variable: str) -> bool:
    token = os.environ.get(variable)
    return bool(token and offered and compare_digest(offered.encode(), token.encode()))


def _cookie_name() -> str:
    """Cookies ignore ports, so each server on a machine needs a name of its own."""
    return f"splitproof-{fingerprint(os.environ[OWNER_TOKEN])[:8]}"
