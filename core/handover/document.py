"""What is handed over, before it has a format. The report, LaTeX and figures all render this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from splitproof.core.common.record import Record
from splitproof.core.probes.findings import percent

if TYPE_CHECKING:
    from altair import TopLevelMixin

MOST_ROWS = 60
BLANK = "\N{EN DASH}"


class Table(Record):
    name: str
    """Names its file. It never comes from the data."""
    caption: str
    columns: tuple[str, ...]
    align: str
    """A letter per column: l for names, r for numbers, p for sentences, s for a status."""
    rows: tuple[tuple[str, ...], ...]

    @classmethod
    def of(
        cls, name: str, caption: str, columns: dict[str, str], rows: Iterable[Iterable[object]]
    ) -> Table:
        """Long tables are cut, so that a report's size does not follow the data's."""
        cells = [tuple(map(cell, row)) for row in rows]
        if len(cells) > MOST_ROWS:
            caption += f" The first {MOST_ROWS} of {len(cells):,} rows."
        return cls(
            name=name,
            caption=caption,
            columns=tuple(columns),
            align="".join(columns.values()),
            rows=tuple(cells[:MOST_ROWS]),
        )

    @classmethod
    def from_rows(cls, name: str, caption: str, rows: Sequence[Mapping[str, Any]]) -> Table:
        """From the rows that the dashboard shows. Their keys are the headings."""
        headings = dict.fromkeys(heading for row in rows for heading in row)
        columns = {
            heading: "l" if any(isinstance(row.get(heading), str) for row in rows) else "r"
            for heading in headings
        }
        return cls.of(name, caption, columns, ([row.get(h) for h in headings] for row in rows))


class Figure(Record):
    name: str
    caption: str
    spec: dict[str, Any]

    @classmethod
    def of(cls, name: str, caption: str, chart: TopLevelMixin) -> Figure:
        return cls(name=name, caption=caption, spec=chart.to_dict(validate=False))


class Callout(Record):
    status: str
    title: str
    text: str
    advice: str = ""


Item = str | Callout | Table | Figure


class Section(Record):
    title: str
    items: tuple[Item, ...]


class Document(Record):
    title: str
    subtitle: str
    verdict: str | None
    summary: str
    caveats: tuple[str, ...]
    """What must travel with any number from here: synthetic data, waivers, loose thresholds."""
    key_figures: dict[str, str]
    sections: tuple[Section, ...]
    methods: str

    def tables(self) -> Iterator[Table]:
        return (i for s in self.sections for i in s.items if isinstance(i, Table) and i.rows)

    def figures(self) -> Iterator[Figure]:
        return (i for s in self.sections for i in s.items if isinstance(i, Figure))


def cell(value: object) -> str:
    """A value as a table shows it.

    >>> cell(12345), cell(0.5), cell(None)
    ('12,345', '0.500', '\N{EN DASH}')
    """
    if value is None:
        return BLANK
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, float):
        return "<0.001" if 0 < value < 0.0005 else f"{value:,.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def share(value: float | None) -> str:
    return BLANK if value is None else percent(value)
