"""The report of a cross-dataset study."""

from collections.abc import Iterator

from splitproof.core.common.text import cell, listing, percent
from splitproof.core.models.zoo import title
from splitproof.core.reports.charts import transfer as charts
from splitproof.core.reports.document import Document, Figure, Item, Section, Table
from splitproof.core.transfer import results
from splitproof.core.transfer.results import PROTOCOL_TITLES, RUN_AGAIN, Cross

_PAIR_COLUMNS = ("Train", "Test", "Rows", "Twins", "Macro-F1", "MCC", "Trivial macro-F1")


def cross_document(cross: Cross) -> Document:
    def mean(is_home: bool) -> float | None:
        pairs = [pair for pair in cross.pairs if (pair.train == pair.test) == is_home]
        scores = [score for pair in pairs if (score := pair.metrics["macro_f1"]) is not None]
        return sum(scores) / len(scores) if scores else None

    home, away = cell(mean(True)), cell(mean(False))
    return Document(
        title="Cross-dataset transfer",
        subtitle=f"{listing(dataset.name for dataset in cross.datasets)} · study {cross.id}",
        verdict=None,
        summary=f"Macro-F1 averages {home} on the dataset that a model was trained on, and {away} "
        "on the others.",
        caveats=tuple(_caveats(cross)),
        key_figures={
            "Datasets": cell(len(cross.datasets)),
            "Shared features": cell(len(cross.features)),
            "Macro-F1 at home": home,
            "Macro-F1 elsewhere": away,
        },
        sections=(
            Section(title="Transfer", items=tuple(_transfer_items(cross))),
            Section(title="Why it fails", items=tuple(_diagnosis_items(cross))),
            Section(title="Data and mapping", items=tuple(_mapping_items(cross))),
        ),
        methods=_methods(cross),
    )


def _caveats(cross: Cross) -> Iterator[str]:
    yield from (note for note in cross.notes if note in RUN_AGAIN)
    if synthetic := [dataset.name for dataset in cross.datasets if dataset.synthetic]:
        yield f"Synthetic data: {listing(synthetic, 20)}."
    if proxies := [feature.name for feature in cross.features if feature.fidelity == "proxy"]:
        yield f"These features are a proxy in some dataset: {listing(proxies, 20)}."
    same = {" and ".join(sorted([p.train, p.test])) for p in cross.pairs if p.same_captures}
    if same:
        yield f"Made from the same captures: {'; '.join(sorted(same))}."
    cut = [d for d in cross.datasets if d.sampled < d.rows]
    if used := [f"{d.sampled:,} of the {d.rows:,} rows of {d.name}" for d in cut]:
        yield f"We used {listing(used, 20)}."
    yield f"Seed {cross.settings.seed}."


def _transfer_items(cross: Cross) -> Iterator[Item]:
    yield from cross.notes
    yield from (f"{title(one.model)} failed: {one.message}" for one in cross.failures)
    every_pair = results.pair_rows(cross)
    for number, model in enumerate(cross.models, 1):
        for protocol in cross.settings.protocols:
            split = PROTOCOL_TITLES[protocol]
            name, setting = f"{number}-{protocol}", f"{title(model)}, {split.lower()}"
            rows = [
                {column: row[column] for column in _PAIR_COLUMNS}
                for row in every_pair
                if (row["Model"], row["Split"]) == (title(model), split)
                and row["Adaptation"] == "No adaptation"
            ]
            if not rows:
                continue
            chart = charts.transfer_matrix(cross, model, protocol)
            yield Figure.of(f"matrix-{name}", f"Macro-F1 by source and target: {setting}.", chart)
            yield Table.from_rows(f"pairs-{name}", f"Each pair: {setting}.", rows)
            if cross.settings.adapt and protocol == cross.settings.protocols[0]:
                adapted = results.adaptation_rows(cross, model, protocol, "macro_f1")
                caption = f"Macro-F1 with and without adaptation: {setting}."
                yield Table.from_rows(f"adaptation-{name}", caption, adapted)


def _diagnosis_items(cross: Cross) -> Iterator[Item]:
    if found := cross.identification:
        yield (
            "A model names the dataset that a row came from with a balanced accuracy of "
            f"{percent(found.balanced_accuracy)}, where chance is {percent(found.chance)}."
        )
    yield Figure.of("priors", "Attack and benign rows in each dataset.", charts.prior_bars(cross))
    if cross.shifts:
        caption = "Each feature's shift between datasets, which are numbered as in the priors."
        yield Figure.of("shift", caption, charts.shift_heatmap(cross))


def _mapping_items(cross: Cross) -> Iterator[Item]:
    yield Table.of(
        "datasets",
        "The datasets.",
        {"Dataset": "l", "Profile": "l", "Rows": "r", "Sampled": "r", "Attacks": "r"},
        ((d.name, d.profile, d.rows, d.sampled, percent(d.attack_share)) for d in cross.datasets),
    )
    used = {feature.name for feature in cross.features}
    columns = {"Concept": "l", "Dataset": "l", "Fidelity": "s", "Formula": "p"}
    rows = [row for row in results.mapping_rows(cross.datasets) if row["Concept"] in used]
    caption = "How each dataset gives each shared concept."
    yield Table.of("mapping", caption, columns, ([row[c] for c in columns] for row in rows))


def _methods(cross: Cross) -> str:
    splits = {
        "governed": "a governed split, which keeps devices apart where the data names them and "
        "quarantines duplicate rows",
        "paper": "a stratified 70/15/15 split of rows",
    }
    sentences = [
        f"We used Splitproof to train {listing(map(title, cross.models), 20)} to tell attacks "
        f"from benign traffic on each of {listing((d.name for d in cross.datasets), 20)} that "
        "holds both, and tested each model on the test split of every dataset.",
        f"The features were {listing(map(results.marked, cross.features), 20)}.",
        "Each dataset was divided by "
        + ", and separately by ".join(splits[name] for name in cross.settings.protocols)
        + ".",
        "The preprocessor was fitted on the source's training rows. Rows of another dataset that "
        "equal one of them were left out of its score.",
    ]
    return " ".join([*sentences, *_caveats(cross)])
