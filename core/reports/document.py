"""A report's parts, and how they are drawn as HTML, SVG and PNG."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

from splitproof.core.common.record import Record
from splitproof.core.common.text import cell, words

if TYPE_CHECKING:
    from altair import TopLevelMixin

MOST_ROWS = 60
INK, FAINT = "#1c2333", "#e3e6ee"
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 11, "titleFontSize": 12}
PAPER = {
    "font": FONT,
    "aria": False,
    "background": "white",
    # Room for labels, which grow where a viewer lacks the font that they were measured in.
    "padding": {"left": 36, "right": 20, "top": 5, "bottom": 5},
    "view": {"stroke": None},
    "axis": {
        **_TEXT,
        "titleFontWeight": "normal",
        "gridColor": FAINT,
        "domainColor": "#b4bac8",
        "tickColor": "#b4bac8",
    },
    "legend": {**_TEXT, "titleFontWeight": "normal", "columnPadding": 28},
}
_SMALL_PRINT = {"fontSize": 10, "fontWeight": "normal", "color": "#5b6478", "offset": 10}
PNG_SCALE = 3
_MARKS = {
    "good": ("✓", ["pass", "clear", "accepted", "retained"]),
    "bad": ("✕", ["fail", "flag", "rejected"]),
    "open": ("!", ["not checked", "incomplete", "accepted with waivers", "waived", "proxy"]),
}


class Estimate(NamedTuple):
    """A score with its 95% interval: one cell of a table, and three of its CSV."""

    score: float
    interval: tuple[float, float] | None

    def __str__(self) -> str:
        ends = f" [{self.interval[0]:.3f}, {self.interval[1]:.3f}]" if self.interval else ""
        return cell(self.score) + ends


class Table(Record):
    name: str
    """Names its file. It never comes from the data."""
    caption: str
    columns: tuple[str, ...]
    align: str
    """A letter per column: l for names, r for numbers, p for sentences, s for a status."""
    rows: tuple[tuple[str, ...], ...]
    values: tuple[tuple[Any, ...], ...]
    """Every row, unrounded."""

    @classmethod
    def of(
        cls, name: str, caption: str, columns: dict[str, str], rows: Iterable[Iterable[object]]
    ) -> Table:
        """Long tables are cut, so that a report's size does not follow the data's."""
        values = tuple(map(tuple, rows))
        if len(values) > MOST_ROWS:
            caption += f" The first {MOST_ROWS} of {len(values):,} rows; the CSV has all."
        return cls(
            name=name,
            caption=caption,
            columns=tuple(columns),
            align="".join(columns.values()),
            rows=tuple(tuple(map(cell, row)) for row in values[:MOST_ROWS]),
            values=values,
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

    def csv_rows(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{} for _ in self.values]
        for heading, column in zip(self.columns, zip(*self.values, strict=True), strict=True):
            has_intervals = any(isinstance(value, Estimate) for value in column)
            for row, value in zip(rows, column, strict=True):
                score, interval = value if isinstance(value, Estimate) else (value, None)
                row[heading] = score
                if has_intervals:
                    row[f"{heading} low"], row[f"{heading} high"] = interval or (None, None)
        return rows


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
    key_figures: dict[str, str] = {}
    caveats: tuple[str, ...] | None = None
    """For results that do not rest on the run's split: these replace its verdict and caveats."""


class Document(Record):
    title: str
    subtitle: str
    answers: tuple[Callout, ...] = ()
    """Leakage, coverage and features, which come before the verdict."""
    verdict: str | None
    scope: str = ""
    """What the answers and the verdict are about."""
    summary: str
    caveats: tuple[str, ...]
    """What must travel with any number from here: synthetic data, waivers, loose thresholds."""
    key_figures: dict[str, str]
    sections: tuple[Section, ...]
    methods: str
    """Paragraphs, with a blank line between them."""

    def small_print(self, item: Table | Figure) -> list[str]:
        """What must go with a table or figure outside the report."""
        section = next(s for s in self.sections if any(one is item for one in s.items))
        if section.caveats is not None:
            return list(section.caveats)
        answers = answers_sentence((one.title, one.status) for one in self.answers)
        return [*([answers, verdict_sentence(self.verdict)] if self.verdict else []), *self.caveats]

    def caveats_beyond_caption(self, item: Table | Figure) -> list[str]:
        return [one for one in self.small_print(item) if one.removesuffix(".") not in item.caption]

    def tables(self) -> Iterator[Table]:
        return (i for s in self.sections for i in s.items if isinstance(i, Table) and i.rows)

    def figures(self) -> Iterator[Figure]:
        return (i for s in self.sections for i in s.items if isinstance(i, Figure))


def answers_sentence(answers: Iterable[tuple[str, str]]) -> str:
    """
    >>> answers_sentence([("leakage", "PASS"), ("coverage", "NOT_CHECKED")])
    'Leakage: PASS; coverage: NOT CHECKED.'
    """
    text = "; ".join(f"{part.lower()}: {answer.replace('_', ' ')}" for part, answer in answers)
    return f"{text[:1].upper()}{text[1:]}."


def verdict_sentence(verdict: str) -> str:
    """Of a verdict or a headline. The names of gates keep their underscores."""
    word, mark, qualifiers = verdict.partition(";")
    return f"Verdict: {word.replace('_', ' ')}{mark}{qualifiers}."


def as_svg(figure: Figure, caveats: Sequence[str] = ()) -> str:
    """A figure that leaves the report takes the caveats along, in small print."""
    import vl_convert

    spec = figure.spec | {"config": PAPER}
    if caveats:
        lines = textwrap.wrap(" ".join(caveats), 130)
        spec["title"] = {"text": lines, "orient": "bottom", "anchor": "start", **_SMALL_PRINT}
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def as_png(svg: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg, scale=PNG_SCALE)


def as_html(document: Document) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"words": words, "tone": _tone, "svg": _inline_svg}
    environment.filters["kind"] = lambda item: type(item).__name__
    here = files("splitproof.core.reports")
    template = environment.from_string((here / "report.html.j2").read_text("utf-8"))
    return template.render(document=document, style=(here / "report.css").read_text("utf-8"))


def _tone(status: str) -> tuple[str, str]:
    """A colour's name and a mark, so that status never rests on colour alone."""
    name = words(status).lower()
    found = ((tone, mark) for tone, (mark, names) in _MARKS.items() if name in names)
    return next(found, ("plain", ""))


def _inline_svg(figure: Figure) -> str:
    """Vega escapes the text in it. Its ids start afresh in each figure, so they get a prefix."""
    return re.sub(r'( id="|="url\(#)', rf"\g<1>{figure.name}-", as_svg(figure))
