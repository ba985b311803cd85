"""The options that `audit` and `check` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from splitproof.core.common.errors import InputError


def repeatable(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{text} Repeatable.")


Out = Annotated[Path, typer.Option(metavar="RUN", help="The new folder for the run.")]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Settings in TOML, such as a run's config.toml.")
]
Expect = Annotated[
    str | None,
    typer.Option(metavar="FINGERPRINT", help="Refuse any data but what the dashboard previewed."),
]
Holdouts = Annotated[
    list[str] | None, repeatable("CLASS", "A zero-day class or family, or `none`.")
]
Thresholds = Annotated[list[str] | None, repeatable("GATE=X", "A gate's threshold.")]
Waivers = Annotated[list[str] | None, repeatable("GATE=REASON", "Waive an advisory gate.")]


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    """
    >>> pairs("--threshold", ["fdss=0.05"])
    {'fdss': '0.05'}
    """
    if wrong := [text for text in texts or () if "=" not in text]:
        raise InputError(f"{option} takes NAME=VALUE, not {wrong[0]!r}.")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts or ())}
