"""What the commands `report`, `export` and `bundle` have in common."""

from pathlib import Path
from typing import Annotated

import typer

RunOrStudy = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run, or the folder of a cross-dataset study.")
]
KeepAddresses = Annotated[
    bool,
    typer.Option("--keep-addresses", help="Show device names and addresses instead of aliases."),
]
