"""What is handed over, before it has a format. The report, LaTeX and figures all render this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from splitproof.core.common.record import Record
from splitproof.core.common.text import cell

if TYPE_CHECKING:
    from altair import TopLevelMixin

MOST_ROWS = 60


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

    def small_print(self, caption: str = "") -> list[str]:
        """What a table or figure needs outside the report, unless its caption says it."""
        verdict = [verdict_sentence(self.verdict)] if self.verdict else []
        return [s for s in (*verdict, *self.caveats) if s.removesuffix(".") not in caption]

    def tables(self) -> Iterator[Table]:
        return (i for s in self.sections for i in s.items if isinstance(i, Table) and i.rows)

    def figures(self) -> Iterator[Figure]:
        return (i for s in self.sections for i in s.items if isinstance(i, Figure))


def verdict_sentence(verdict: str) -> str:
    """Of a verdict or a headline. The names of gates keep their underscores."""
    word, mark, qualifiers = verdict.partition(";")
    return f"Verdict: {word.replace('_', ' ')}{mark}{qualifiers}."
