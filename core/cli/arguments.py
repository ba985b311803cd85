"""The options that several commands share, spelled once."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from splitproof.core.common.errors import InputError
from splitproof.core.common.text import cell

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="logistic, forest, xgboost, lightgbm, svm, cnn, lstm, hybrid, a hybrid-* variant, "
        "isolation-forest or autoencoder; the group classical, paper or ablation; or your own "
        "as MODULE:OBJECT. Repeatable.",
    ),
]
Sample = Annotated[
    int | None,
    typer.Option(metavar="ROWS", help="Rows to use of each dataset. Default 200000; 0 uses all."),
]
Epochs = Annotated[int | None, typer.Option(help="The most epochs of a deep model. Default 50.")]
Seed = Annotated[int | None, typer.Option(help="Default 0.")]
Balanced = Annotated[
    bool | None, typer.Option("--balanced", help="Weight the classes by their rarity.")
]
KeepAddresses = Annotated[
    bool,
    typer.Option("--keep-addresses", help="Show device names and addresses instead of aliases."),
]


def repeatable(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{text} Repeatable.")


Out = Annotated[
    Path | None,
    typer.Option(metavar="RUN", help="The new folder for the run. Default: in the workspace."),
]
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


def _text(metavar: str, help: str) -> Any:
    return Annotated[str | None, typer.Option(metavar=metavar, help=help)]


_OPTIONS = {
    "profile": _text("NAME", "A profile's name or TOML file, or `none`. Default: recognise it."),
    "layout": _text("NAME", "Which release to read, where a folder holds several."),
    "label": _text("COLUMN", "The class of each row: a column, @file or @folder."),
    "device": _text("COLUMN", "The device of each row: a column, @file, @folder or `none`."),
    "time": _text("COLUMN", "The time of each row: a column or `none`."),
    "drop": Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Ignore this column. Repeatable.")
    ],
    "keep": Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Make this column a candidate feature. Repeatable."),
    ],
    "benign": _text("CLASS", "The benign class, if it is not named benign or normal."),
    "oui": _text("FILE", "Your own list of MAC prefixes and vendors, such as IEEE's oui.csv."),
    "separator": _text("CHAR", "What separates the cells: one character, or `tab`."),
    "decimal": _text("CHAR", "The decimal mark: . or ,"),
    "encoding": _text("NAME", "The encoding of text files, such as cp1251."),
    "sheet": _text("NAME", "The sheet to read in each workbook."),
    "day_first": Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ],
}

Reading = dict[str, Any]
"""The reading options that the user gave, by their names in `ReadOptions`."""


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's parameter `reading: Reading` with the reading options."""

    @wraps(command)
    def with_options(**values: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := values.pop(name)) not in (None, [])}
        if kept := given.pop("keep", None):
            given["roles"] = dict.fromkeys(kept, "feature")
        command(reading=given, **values)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        if parameter.name == "reading":
            parameters += [
                inspect.Parameter(name, keyword, default=None, annotation=annotation)
                for name, annotation in _OPTIONS.items()
            ]
        else:
            parameters.append(parameter.replace(kind=keyword))
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_options


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def score_table(rows: Iterable[Mapping[str, Any]], title: str) -> Table:
    listed = list(rows)
    table = Table(title=Text(title), title_justify="left", box=None, pad_edge=False)
    for position, heading in enumerate(listed[0]):
        table.add_column(Text(heading), justify="right" if position else "left", overflow="fold")
    for row in listed:
        table.add_row(*(Text(cell(value, 4)) for value in row.values()))
    return table
