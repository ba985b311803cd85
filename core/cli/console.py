"""How every command talks: progress, one result, or one sentence about what went wrong."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.segment import Segments

from splitproof.core.common.errors import InputError

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
EventsFile = Annotated[
    Path | None, typer.Option("--events", help="Append progress to this file as JSON lines.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work with this Dask cluster.")
]
SECONDS_BETWEEN_EVENTS = 0.2


class Output:
    def __init__(self, as_json: bool, bar: Progress) -> None:
        self._as_json, self._bar = as_json, bar
        self.events: TextIO | None = None
        self._task = bar.add_task("Starting", total=None)
        self._stage, self._last_event = "", 0.0

    def progress(self, stage: str, done: int, total: int) -> None:
        is_new = stage != self._stage
        if is_new:
            self._bar.reset(self._task)
        self._bar.update(self._task, description=stage, completed=done, total=total)
        if is_new or time.time() - self._last_event > SECONDS_BETWEEN_EVENTS:
            self._stage, self._last_event = stage, time.time()
            self.event("progress", stage=stage, done=done, total=total)

    def finish(self, result: dict[str, Any], *shown: RenderableType) -> None:
        """Prints `result` under --json, else `shown`. Strings are printed as they are."""
        self._bar.stop()
        self.event("done", result=result)
        if self._as_json:
            print(json.dumps(result, indent=2, allow_nan=False))
            return
        console = Console(markup=False, highlight=False, emoji=False)
        for item in shown:
            if isinstance(item, str):
                console.print(_printable(item), soft_wrap=True)
            else:
                pieces = (one._replace(text=_printable(one.text)) for one in console.render(item))
                console.print(Segments(pieces))

    def event(self, kind: str, **fields: Any) -> None:
        if self.events:
            line = json.dumps({"event": kind, "time": time.time(), **fields})
            print(line, file=self.events, flush=True)


@contextmanager
def reporting(as_json: bool, events: Path | None = None) -> Iterator[Output]:
    """Wraps a command's work. Bad input ends it with one message and status 2."""
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    output = Output(as_json, bar)
    with ExitStack() as stack:
        try:
            if events:
                output.events = stack.enter_context(events.open("a"))
            with bar:
                yield output
        except (InputError, OSError) as error:
            message = str(error) if isinstance(error, InputError) else _disk_trouble(error)
            typer.echo(f"Error: {_printable(message)}", err=True)
            if as_json:
                print(json.dumps({"error": message}))
            output.event("failed", message=message)
            raise typer.Exit(2) from None


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def _disk_trouble(error: OSError) -> str:
    place = f" ({error.filename})" if error.filename else ""
    return f"{error.strerror or error}{place}. Nothing was sealed; fix that and try again."
