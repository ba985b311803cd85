"""A cross-dataset study as rows with readable headings. Every table marks its proxies."""

from collections.abc import Mapping, Sequence

from splitproof.core.datasets.profile import Concept
from splitproof.core.models.metrics import TITLES
from splitproof.core.models.tables import Rows, titled
from splitproof.core.models.zoo import title
from splitproof.core.transfer.concepts import UNITS
from splitproof.core.transfer.results import (
    ADAPTATION_TITLES,
    PROTOCOL_TITLES,
    Cross,
    Dataset,
    Feature,
)


def marked(feature: Feature) -> str:
    return f"{feature.name} (proxy)" if feature.fidelity == "proxy" else feature.name


def pair_rows(cross: Cross) -> Rows:
    return [
        {
            "Train": pair.train,
            "Test": pair.test,
            "Model": title(pair.model),
            "Split": PROTOCOL_TITLES[pair.protocol],
            "Adaptation": ADAPTATION_TITLES[pair.adaptation],
            "Rows": pair.rows,
            "Twins": pair.twins,
            **titled(pair.metrics),
            "Trivial macro-F1": pair.baseline["macro_f1"],
            "Drop in macro-F1": pair.drop["macro_f1"],
            "Same captures": pair.same_captures,
            "Proxies": ", ".join(pair.proxies),
        }
        for pair in (*cross.pairs, *cross.variants)
    ]


def mapping_rows(datasets: Sequence[Dataset]) -> Rows:
    return [
        {
            "Concept": name,
            "Dataset": dataset.name,
            "Fidelity": concept.fidelity if concept else "absent",
            "Unit": concept.unit if concept else None,
            "Formula": concept.formula if concept else None,
            "Note": concept.note if concept else None,
        }
        for name in concept_names({dataset.name: dataset.concepts for dataset in datasets})
        for dataset in datasets
        for concept in [dataset.concepts.get(name)]
    ]


def concept_names(maps: Mapping[str, Mapping[str, Concept]]) -> list[str]:
    found = [name for concepts in maps.values() for name in concepts]
    return [name for name in dict.fromkeys([*UNITS, *found]) if name in found]


def adaptation_rows(cross: Cross, model: str, protocol: str, metric: str) -> Rows:
    """Each way from home under every adaptation, beside the trivial baseline."""
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for adaptation, heading in ADAPTATION_TITLES.items():
        for pair in cross.matrix(model, protocol, adaptation):
            if pair.train != pair.test:
                start = {"Train": pair.train, "Test": pair.test}
                trivial = {f"Trivial {TITLES[metric]}": pair.baseline[metric]}
                row = rows.setdefault((pair.train, pair.test), {**start, **trivial})
                row[heading] = pair.metrics[metric]
    return list(rows.values())
