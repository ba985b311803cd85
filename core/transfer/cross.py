"""`cross`: trains on each dataset and tests on the others."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import tomli_w

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.parallel import cluster, each
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.text import listing
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.index import load_index
from splitproof.core.datasets.profile import ReadKeywords, ReadOptions
from splitproof.core.models import zoo
from splitproof.core.models.checkpoints import resumable
from splitproof.core.models.metrics import BINARY_LABELS
from splitproof.core.models.training import require_some
from splitproof.core.runs.manifest import require_free
from splitproof.core.runs.store import save_result
from splitproof.core.transfer.concepts import ConceptMap, Fidelity, choose_features
from splitproof.core.transfer.diagnosis import identify, shifts
from splitproof.core.transfer.domains import DatasetSample, Domain
from splitproof.core.transfer.matrix import Matrix
from splitproof.core.transfer.results import (
    ALL_OTHERS,
    CROSS_FILE,
    Cross,
    CrossSettings,
    Dataset,
    DatasetSettings,
)

FEW_ROWS = 30
# The NetFlow datasets are other datasets' captures exported again. Only their classes say whose.
NETFLOW_ORIGINS = {
    "ton-iot": {"scanning", "password", "injection", "mitm", "ransomware"},
    "unsw-nb15": {"exploits", "fuzzers", "generic", "shellcode", "analysis", "worms"},
    "bot-iot": {"theft"},
}
BOT_IOT_CLASSES = {"benign", "ddos", "dos", "reconnaissance", "theft"}


@resumable()
def cross(
    sources: Sequence[Any] | Mapping[str, Any],
    models: zoo.Models = (),
    *,
    model: zoo.Models = None,
    out: Path | str | None = None,
    features: Literal["concepts", "columns"] | None = None,
    protocol: Literal["both", "governed", "paper"] | None = None,
    adapt: bool | None = None,
    pooled: bool | None = None,
    datasets: Mapping[str, Mapping[str, Any]] | None = None,
    sample: int | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    balanced: bool | None = None,
    config: Path | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> Cross:
    """Trains on each dataset and tests on the others, attack against benign.

    An option that is left at None comes from `config`, or else has its default.

    Args:
        sources: Two or more paths or frames, in a list or in a dict by name.
        models: As for `bench`. By default LightGBM.
        model: Another spelling of `models`.
        out: A new folder for the result. By default one in the workspace.
        features: The shared concepts, or the columns of one shared schema. By default the
            concepts, where there are any.
        protocol: The governed split, the paper's random one, or by default both.
        adapt: Also try CORAL and quantile mapping. On by default.
        pooled: Also train on all datasets but one. On by default.
        datasets: By dataset, its own reading options, `concepts` and `captures`.
        sample: The most rows of each dataset. By default 200,000; 0 uses all.
        seed: Of the samples, splits and models. By default 0.
        epochs: The most epochs of a deep model. By default 50.
        balanced: Weight the classes by their rarity.
        config: A TOML file with any of these settings.
        scheduler: The address of a Dask cluster to fit on.
        progress: Called with a stage's name, its steps done and its steps in all.
        **reading: How to read every dataset, as for `audit`.
    """
    given, names = dict(locals()), CrossSettings.model_fields.keys() - {"models"}
    options = {name: given[name] for name in names if given[name] is not None} | dict(reading)
    by_name = named(sources)
    settings, chosen = settings_of(
        models if model is None else model, config, options, list(by_name)
    )
    if out is not None:
        require_free(Path(out))
    with cluster(scheduler):
        drawn, maps, fidelities, notes = _draw(by_name, settings, progress)
        cards = {name: one.indexed.table.card for name, one in drawn.items()}
        captures = {
            n: captures_of(card, settings.datasets[n].captures) for n, card in cards.items()
        }
        matrix = Matrix(settings, chosen, fidelities, captures, progress)
        for protocol in reversed(settings.protocols):
            domains = [one.domain(name, protocol, settings.seed) for name, one in drawn.items()]
            notes += _limits(domains, protocol)
            matrix.fill(domains, protocol)
    if not matrix.fits and not matrix.failures:
        raise InputError(
            "No dataset has both benign and attack rows in its training split, so none can be a "
            "source: add one that has."
        )
    require_some(len(matrix.fits), matrix.failures)
    progress("Measuring the shift", 0, 1)
    shared = matrix.features(list(drawn))
    if proxies := [feature.name for feature in shared if feature.fidelity == "proxy"]:
        notes.insert(0, f"Proxies, which only resemble their concept: {listing(proxies, 30)}.")
    notes += [
        f"{first} and {second} come from the same captures, so neither is new traffic to the other."
        for first, second in combinations(drawn, 2)
        if captures[first] & captures[second]
    ]
    settings = portable(settings, cards)
    cells = list(matrix.with_drops())
    plain = settings.protocols[0], "none"
    is_main = [(c.protocol, c.adaptation) == plain and c.train != ALL_OTHERS for c in cells]
    result = Cross(
        settings=settings,
        datasets=tuple(_described(n, one, maps[n], settings) for n, one in drawn.items()),
        features=shared,
        notes=tuple(notes),
        pairs=tuple(cell for cell, main in zip(cells, is_main, strict=True) if main),
        variants=tuple(cell for cell, main in zip(cells, is_main, strict=True) if not main),
        shifts=tuple(shifts(domains)),
        identification=identify(domains, settings.seed),
        fits=tuple(matrix.fits),
        failures=tuple(matrix.failures),
    ).named({"fits": True})
    folder = workspace("cross") / result.id if out is None else Path(out)
    rerun = tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True)).encode()
    return save_result(
        result, folder / CROSS_FILE, lambda draft: (draft / "config.toml").write_bytes(rerun)
    )


def _draw(
    sources: Mapping[str, Any], settings: CrossSettings, progress: Progress
) -> tuple[
    dict[str, DatasetSample], dict[str, ConceptMap], dict[str, dict[str, Fidelity]], list[str]
]:
    indexes = {}
    for name, source in sources.items():
        try:
            indexes[name] = load_index(source, read_options(settings.datasets[name]), progress)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    for first, second in combinations(indexes, 2):
        if indexes[first].table.key == indexes[second].table.key:
            raise InputError(f"{first} and {second} are the same dataset: give each one once.")
    cards = {name: indexed.table.card for name, indexed in indexes.items()}
    maps = {n: ConceptMap.of(card, settings.datasets[n].concepts) for n, card in cards.items()}
    names, are_concepts = choose_features(cards, maps, settings.features)

    def draw(name: str) -> DatasetSample:
        return DatasetSample.of(
            indexes[name], names, maps[name] if are_concepts else None, settings
        )

    drawn = dict(zip(cards, each(draw, list(cards), "Drawing the samples", progress), strict=True))
    notes = [note for name, one in drawn.items() for note in one.notes(name)]
    empty = {feature for one in drawn.values() for feature in one.empty_features()}
    if empty == set(names):
        raise InputError(f"No shared feature has values in every dataset: {listing(names)}.")
    if empty:
        notes.append(f"Left out, since a dataset has no value for them: {listing(sorted(empty))}.")
    names = [name for name in names if name not in empty]
    drawn = {name: one.finished(names) for name, one in drawn.items()}
    fidelities: dict[str, dict[str, Fidelity]] = {
        dataset: {n: one.concepts[n].fidelity if are_concepts else "exact" for n in names}
        for dataset, one in maps.items()
    }
    return drawn, maps, fidelities, notes


def _limits(domains: Sequence[Domain], protocol: str) -> Iterator[str]:
    for domain in domains:
        if not domain.can_teach:
            yield f"{domain.name} is no source ({protocol}): its training rows hold one class."
        sides = np.bincount(domain.test.y, minlength=2)
        fewest, side = sides.min(), BINARY_LABELS[sides.argmin()]
        if not fewest:
            yield f"{domain.name} gets recall only ({protocol}): it has no {side} test row."
        elif fewest < FEW_ROWS:
            yield f"{domain.name} has at most {fewest} {side} test rows ({protocol}): expect noise."


def _described(
    name: str, drawn: DatasetSample, concepts: ConceptMap, settings: CrossSettings
) -> Dataset:
    card = drawn.indexed.table.card
    return Dataset(
        name=name,
        profile=card.profile,
        synthetic=card.synthetic,
        rows=len(drawn.indexed.index),
        sampled=len(drawn.rows),
        attack_share=drawn.attack_share,
        governed_split=drawn.split_kind("governed") if "governed" in settings.protocols else None,
        concepts=concepts.concepts,
        sources={source.path: source.sha256 for source in card.sources},
    )


def names_of(sources: Sequence[Any]) -> list[str]:
    """A path is named by its last part, and by its folder too where two would clash."""
    paths = [Path(s).resolve() if isinstance(s, str | PathLike) else None for s in sources]
    last_parts = [path.name for path in paths if path]
    names: list[str] = []
    for number, path in enumerate(paths, 1):
        name = path.name if path else f"frame {number}"
        if path and last_parts.count(name) > 1:
            name = f"{path.parent.name}/{name}"
        names.append(f"{name} ({number})" if name in (*names, ALL_OTHERS) else name)
    return names


def named(sources: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(sources, Mapping | list | tuple) or len(sources) < 2:
        raise InputError("A cross-dataset study needs two or more datasets.")
    if isinstance(sources, Mapping):
        return dict(sources)
    return dict(zip(names_of(sources), sources, strict=True))


def settings_of(
    models: Any, config: Path | str | None, options: dict[str, Any], names: list[str]
) -> tuple[CrossSettings, list[zoo.Model]]:
    """Options win over the file, and a dataset's own table over read options for all."""
    given = (read_toml(Path(config)) if config else {}) | options
    for_all = {name: given.pop(name) for name in ReadOptions.model_fields if name in given}
    settings = CrossSettings.from_user(given)
    chosen = (
        zoo.choose(models)
        or zoo.choose(settings.models, may_import=False)
        or zoo.choose("lightgbm")
    )
    for name in settings.datasets:
        if name not in names:
            raise InputError(f"The settings name a dataset {name!r}: {choices(name, names)}")
    own = {name: one.model_dump(exclude_defaults=True) for name, one in settings.datasets.items()}
    datasets = {name: DatasetSettings.from_user(for_all | own.get(name, {})) for name in names}
    update = {"models": tuple(model.name for model in chosen), "datasets": datasets}
    return settings.model_copy(update=update), chosen


def portable(settings: CrossSettings, cards: Mapping[str, DatasetCard]) -> CrossSettings:
    """With reading options that repeat on any machine, and so hold no profile's path."""
    datasets = {
        name: settings.datasets[name].model_copy(update=dict(card.options))
        for name, card in cards.items()
    }
    return settings.model_copy(update={"datasets": datasets})


def read_options(settings: DatasetSettings) -> ReadOptions:
    return ReadOptions(**settings.model_dump(include=set(ReadOptions.model_fields)))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"The settings file {path} cannot be read: {error}.") from None


def captures_of(card: DatasetCard, stated: str | None) -> set[str]:
    if stated or card.profile != "netflow":
        return {name for name in [stated or card.captures] if name}
    classes = {entry.name for entry in card.classes}
    found = {origin for origin, telling in NETFLOW_ORIGINS.items() if classes & telling}
    return found or (
        {"bot-iot"} if {"ddos", "reconnaissance"} <= classes <= BOT_IOT_CLASSES else set()
    )
