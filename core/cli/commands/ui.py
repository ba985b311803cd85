"""`splitproof ui`: starts the dashboard."""

import os
import runpy
import secrets
import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.console import reporting
from splitproof.core.common.errors import InputError
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.roots import ROOTS_VARIABLE

OWNER_TOKEN, VISITOR_TOKEN = "SPLITPROOF_OWNER_TOKEN", "SPLITPROOF_VISITOR_TOKEN"
HOSTS = "SPLITPROOF_HOSTS"
APP = Path(__file__).resolve().parents[3] / "app.py"
USUAL_PORTS = range(8501, 8521)


def command(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default the first free from 8501.")
    ] = None,
    data: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Another folder that it may read.")
    ] = None,
    share: Annotated[
        bool, typer.Option("--share", help="Also print a link to a read-only view.")
    ] = False,
    address: Annotated[
        str, typer.Option(help="Listen on this IPv4 address. Beyond loopback, a token is needed.")
    ] = "127.0.0.1",
    host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name that others reach it by, such as a tunnel's."),
    ] = None,
) -> None:
    """Start the dashboard."""
    with reporting(as_json=False):
        listen = _address(address)
        names = host or [socket.gethostname() if listen.is_unspecified else address]
        settings = {ROOTS_VARIABLE: _roots(data or []), HOSTS: " ".join(names)}
        port = _free_port(address, [port] if port else list(USUAL_PORTS))
    # A tunnel arrives on loopback, so naming a host calls for a token too.
    settings[OWNER_TOKEN] = _token_if(share or bool(host) or not listen.is_loopback)
    settings[VISITOR_TOKEN] = _token_if(share)
    local = "127.0.0.1" if listen.is_unspecified else address
    own_link = _link(local, port, settings[OWNER_TOKEN])
    typer.echo(f"Dashboard: {own_link}")
    if share:
        typer.echo(f"Shared view: {_link(names[0], port, settings[VISITOR_TOKEN])}")
    if share and listen.is_loopback and not host:
        typer.echo("That link works on this machine. For others, add --address or --host.")
    typer.echo("Press Ctrl+C to stop.")
    # Without a display, webbrowser would take over the terminal with a text browser.
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_display and sys.stdout.isatty():
        threading.Thread(target=_open_when_up, args=(own_link, local, port), daemon=True).start()
    os.environ.update(settings)
    # Streamlit reads the .streamlit folder beside the script, wherever it was started.
    sys.argv = ["streamlit", "run", str(APP), f"--server.address={address}"]
    sys.argv += [f"--server.port={port}", "--logger.hideWelcomeMessage=true"]
    runpy.run_module("streamlit", run_name="__main__")


def _open_when_up(link: str, address: str, port: int) -> None:
    while True:
        with suppress(OSError), socket.create_connection((address, port)):
            break
        time.sleep(0.1)
    webbrowser.open(link)


def _address(text: str) -> IPv4Address:
    try:
        return IPv4Address(text)
    except ValueError:
        raise InputError(f"--address {text!r} is not an IPv4 address, such as 0.0.0.0.") from None


def _roots(folders: list[Path]) -> str:
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--data {str(folder)!r} is not a folder.")
    return os.pathsep.join(str(root.resolve()) for root in [*folders, Path.cwd(), workspace()])


def _free_port(address: str, ports: list[int]) -> int:
    for port in ports:
        try:
            socket.create_server((address, port)).close()
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
        else:
            return port
    raise InputError(f"Cannot listen on {address}:{port} ({reason}): try another --port.")


def _token_if(needed: bool) -> str:
    return secrets.token_urlsafe(24) if needed else ""


def _link(name: str, port: int, token: str) -> str:
    return f"http://{name}:{port}/" + (f"?token={token}" if token else "")
