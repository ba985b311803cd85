"""The options and the tables that `bench` and `cross` share."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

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
