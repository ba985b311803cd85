"""`splitproof ui`: starts the dashboard."""

import os
import runpy
import socket
import sys
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

import typer

from splitproof.core.cli.console import reporting
from splitproof.core.common.errors import InputError
from splitproof.core.common.workspace import workspace
from splitproof.core.reading.roots import ROOTS_VARIABLE

SHARE, HOSTS = "SPLITPROOF_SHARE", "SPLITPROOF_HOSTS"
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
    address: Annotated[str, typer.Option(help="Listen on this IPv4 address.")] = "127.0.0.1",
    host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name that others reach it by, such as a tunnel's."),
    ] = None,
) -> None:
    """Start the dashboard, and print the link that opens it."""
    with reporting(as_json=False):
        _require_address(address)
        roots = _roots(data or [])
        port = _free_port(address, [port] if port else list(USUAL_PORTS))
    # The app makes its own tokens and prints the links, so `streamlit run app.py` has them too.
    os.environ.update({ROOTS_VARIABLE: roots, HOSTS: " ".join(host or []), SHARE: "1" * share})
    # Streamlit reads the .streamlit folder beside the script, wherever it was started.
    sys.argv = ["streamlit", "run", str(APP), f"--server.address={address}"]
    sys.argv += [f"--server.port={port}"]
    runpy.run_module("streamlit", run_name="__main__")


def _require_address(text: str) -> None:
    try:
        IPv4Address(text)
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
