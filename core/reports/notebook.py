"""How results show themselves in a notebook, and in one line at a prompt."""

from collections.abc import Iterable, Iterator, Mapping
from functools import singledispatch
from html import escape
from typing import Any

from splitproof.core.common.text import amount, cell, listing, plural
from splitproof.core.evaluation.results import Evaluation
from splitproof.core.evaluation.tables import class_rows, level_rows
from splitproof.core.gates.verdict import PARTS, part_reason
from splitproof.core.models.results import Bench, Failure
from splitproof.core.models.tables import closed_and_open_rows
from splitproof.core.models.zoo import title
from splitproof.core.probes.results import Finding, ProbeResult, load_probes
from splitproof.core.runs.run import Run
from splitproof.core.runs.verification import UNVERIFIED, Verification
from splitproof.core.transfer.results import PROTOCOL_TITLES, Cross, marked

# Text keeps the notebook's own colour, and tints are see-through, so that any theme works.
GOOD, BAD, OPEN = "rgba(46,160,67,.28)", "rgba(248,81,73,.3)", "rgba(210,153,34,.32)"
TINTS = {"PASS": GOOD, "CLEAR": GOOD, "FAIL": BAD, "FLAG": BAD, "NOT_CHECKED": OPEN}
STATUS_HEADINGS = {"Answer", "Status"}
CELL = "padding:2px 12px 2px 0;vertical-align:top;border-bottom:1px solid rgba(128,128,128,.3)"
STATES = {True: "intact", False: "NOT INTACT", None: "INCONCLUSIVE"}


class Html(str):
    """Markup made here. Every other string is escaped."""

    __slots__ = ()


def as_html(result: object) -> str:
    heading, *blocks = _blocks(result)
    return _tag(
        "div", "max-width:60em;line-height:1.4", _tag("p", "font-weight:600", heading), *blocks
    )


@singledispatch
def as_line(result: object) -> str:
    return f"{type(result).__name__}()"


@as_line.register
def _(evaluation: Evaluation) -> str:
    scores = (
        f"{model} macro-F1 {cell(one.metrics['macro_f1'])} at {one.level}"
        for model in evaluation.models
        for one in [evaluation.headline(model)]
    )
    return f"Evaluation({evaluation.id}, {_data(evaluation)}: {listing(scores, 3)})"


@as_line.register
def _(bench: Bench) -> str:
    scores = (f"{one.model} {cell(one.mean['macro_f1'])}" for one in bench.standings)
    return f"Bench({bench.id}, {_data(bench)}: macro-F1 {listing(scores, 3)})"


@as_line.register
def _(probes: ProbeResult) -> str:
    return f"ProbeResult({probes.run_id}: {_probe_counts(probes)})"


@as_line.register
def _(cross: Cross) -> str:
    return f"Cross({cross.id}, {_datasets(cross)}: {listing(cross.models, 3)})"


@as_line.register
def _(found: Verification) -> str:
    failed = [name for name, one in found.contracts.items() if one.status != "PASS"]
    answers = f"{found.summary}; " if found.summary else ""
    return f"Verification({STATES[found.intact]}: {listing(failed) or answers + found.headline})"


@singledispatch
def _blocks(result: object) -> Iterator[str]:
    """The heading, then the rest."""
    yield as_line(result)


@_blocks.register
def _(run: Run) -> Iterator[str]:
    judgement, split = run.judgement, run.measurements.split
    name = run.card.name + " (synthetic data)" * run.card.synthetic
    yield f"Run {run.run_id}: {name}, {plural(split.rows.total, 'row')}, {split.kind} split"
    yield _table(
        {"Part": part.title, "Answer": run.summary[name], "Why": part_reason(judgement, name)}
        for name, part in PARTS.items()
    )
    yield _paragraphs([f"The paper's verdict: {judgement.headline}", *judgement.disclosures])
    if probes := load_probes(run):
        yield _price(probes["inflation"])
        yield _folded(f"Probes: {_probe_counts(probes)}", _findings(probes))
    gates = (
        {
            "Gate": name,
            "Status": one.status,
            "Value": amount(one.value, threshold=one.threshold),
            "Threshold": f"{one.threshold:g}",
            "Why": f"{one.reason} {f'Waived: {one.waiver}' if one.waiver else one.advice}",
        }
        for name, one in judgement.gates.items()
    )
    yield _folded("Every gate", _table(gates))
    yield _notes(run.card.notes)
    yield _paragraphs([f"Sealed in {run.path}. Next, score a model on it with evaluate(run)."])


@_blocks.register
def _(evaluation: Evaluation) -> Iterator[str]:
    rows, features = evaluation.rows["used"], len(evaluation.features)
    yield (
        f"Evaluation on {_data(evaluation)}: task {evaluation.task}, "
        f"{plural(features, 'feature')}, {plural(rows, 'row')}"
    )
    for model in evaluation.models:
        headline = evaluation.headline(model)
        yield _table(level_rows(evaluation, model), title(model))
        yield _folded(f"Classes at the level {headline.level}", _table(class_rows(headline)))
    yield _paragraphs([*evaluation.claims, *_failures(evaluation.failures)])
    levels = (note for level in evaluation.levels for note in level.notes)
    yield _notes([*evaluation.notes, *dict.fromkeys(levels)])


@_blocks.register
def _(bench: Bench) -> Iterator[str]:
    yield (
        f"Bench on {_data(bench)}: task {bench.settings.task}, "
        f"{plural(len(bench.features), 'feature')}, {bench.rows['test']:,} known-class test rows"
    )
    closed, held = closed_and_open_rows(bench)
    yield _table(closed)
    yield _table(held, "Holdout classes")
    verdict = f"The run's verdict: {bench.headline}"
    yield _paragraphs([verdict, *bench.notes, *_failures(bench.failures)])


@_blocks.register
def _(probes: ProbeResult) -> Iterator[str]:
    yield f"Probes of run {probes.run_id}, on {probes.sample_rows:,} of {probes.input_rows:,} rows"
    yield _price(probes["inflation"])
    yield _findings(probes)


@_blocks.register
def _(cross: Cross) -> Iterator[str]:
    yield f"Cross-dataset study of {_datasets(cross)}"
    blank = dict.fromkeys(dataset.name for dataset in cross.datasets)
    for model in cross.models:
        for protocol in cross.settings.protocols:
            rows: dict[str, dict[str, Any]] = {}
            for pair in cross.matrix(model, protocol):
                row = rows.setdefault(pair.train, {"Train \\ test": pair.train} | blank)
                score, trivial = pair.metrics["macro_f1"], pair.baseline["macro_f1"]
                row[pair.test] = None if score is None else f"{cell(score)} ({cell(trivial)})"
            caption = f"{title(model)}, {PROTOCOL_TITLES[protocol].lower()}"
            yield _table(rows.values(), f"{caption}: macro-F1 (trivial baseline)")
    features = f"Features: {', '.join(map(marked, cross.features))}"
    yield _paragraphs([features, *cross.notes, *_failures(cross.failures)])


@_blocks.register
def _(found: Verification) -> Iterator[str]:
    yield f"Verification: {STATES[found.intact]}"
    yield _table({"Part": PARTS[name].title, "Answer": one} for name, one in found.summary or ())
    if found.verdict not in (UNVERIFIED, "NOT_APPLICABLE"):
        yield _paragraphs([f"The paper's verdict: {found.headline}", *found.disclosures])
    contracts = _table(
        {"Contract": name, "Status": one.status, "Why": one.reason}
        for name, one in found.contracts.items()
    )
    yield _folded("What was checked", contracts) if found.intact else contracts


def _data(result: Evaluation | Bench) -> str:
    return "synthetic " * result.synthetic + result.dataset


def _datasets(cross: Cross) -> str:
    return listing("synthetic " * one.synthetic + one.name for one in cross.datasets)


def _failures(failures: Iterable[Failure]) -> list[str]:
    return [f"Failed: {title(one.model)}. {one.message}" for one in failures]


def _probe_counts(probes: ProbeResult) -> str:
    flagged = [one.code for one in probes.findings if one.status == "FLAG"]
    unchecked = sum(one.status == "NOT_CHECKED" for one in probes.findings)
    return f"flagged {listing(flagged) or 'nothing'}; {unchecked} not checked"


def _findings(probes: ProbeResult) -> Html:
    return _table(
        {"Probe": one.title, "Status": one.status, "Finding": f"{one.message} {one.advice}"}
        for one in probes.by_urgency
    )


def _price(inflation: Finding) -> Html:
    steps = (
        {"Split": s.title, "Macro-F1": s.score, "±": s.margin, "Test rows": s.test_rows}
        for s in inflation.steps
    )
    said = _tag("p", "", f"{inflation.title}: ", _status(inflation.status), " ", inflation.message)
    return _tag("div", "", said, _table(steps, f"Scored on {inflation.scope}"))


def _tag(name: str, style: str, *content: str) -> Html:
    inner = "".join(one if isinstance(one, Html) else escape(one) for one in content)
    # Jupyter would typeset the text between two dollar signs as a formula.
    ignored = ' class="tex2jax_ignore mathjax_ignore"' * (name == "div")
    return Html(f'<{name}{ignored} style="margin:4px 0;{style}">{inner}</{name}>')


def _status(status: str) -> Html:
    tint = TINTS.get(status, "none")
    return _tag("span", f"background:{tint};padding:1px 6px;border-radius:4px", status)


def _paragraphs(sentences: Iterable[str]) -> Html:
    return Html("".join(_tag("p", "", sentence) for sentence in sentences if sentence))


def _folded(label: str, content: Html) -> Html:
    return _tag("details", "", _tag("summary", "cursor:pointer", label), content)


def _notes(notes: Iterable[str]) -> Html:
    content = _paragraphs(notes)
    return _folded("Notes", content) if content else content


def _table(rows: Iterable[Mapping[str, Any]], caption: str = "") -> Html:
    if not (listed := list(rows)):
        return Html()
    numeric = {name for row in listed for name in row if isinstance(row[name], int | float)}

    def line(kind: str, cells: Iterable[tuple[str, str]]) -> Html:
        sides = (("right" if name in numeric else "left", text) for name, text in cells)
        return _tag("tr", "", *(_tag(kind, f"{CELL};text-align:{s}", text) for s, text in sides))

    def shown(heading: str, value: Any) -> str:
        return _status(value) if heading in STATUS_HEADINGS and value in TINTS else cell(value)

    head = line("th", ((name, name) for name in listed[0]))
    body = (line("td", ((name, shown(name, x)) for name, x in row.items())) for row in listed)
    style = "border-collapse:collapse;table-layout:auto;color:inherit;font:inherit"
    return _tag("div", "overflow-x:auto", _paragraphs([caption]), _tag("table", style, head, *body))
