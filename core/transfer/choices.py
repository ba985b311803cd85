"""From what the user passed to named datasets and settled settings."""

import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from splitproof.core.common.errors import InputError, choices
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.models import zoo
from splitproof.core.transfer.results import ALL_OTHERS
from splitproof.core.transfer.settings import CrossSettings, DatasetSettings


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


def settle(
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
