"""The `splitproof` command."""

import pkgutil
import sys
from importlib import import_module

import typer

from splitproof.core.cli import commands
from splitproof.core.common.runtime import tune_process


def build(chosen: str | None = None) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
    app.callback(help="Tells whether an IoT intrusion-detection result can be trusted.")(
        lambda: None
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    # A command starts sooner when the others are not imported.
    for name in [chosen] if chosen in names else names:
        app.command(name)(import_module(f"{commands.__name__}.{name}").command)
    return app


def main() -> None:
    tune_process()
    build(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="splitproof")
