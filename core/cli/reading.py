"""The options of every command that reads data, spelled once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer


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
