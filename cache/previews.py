"""Previews of a dataset's splits, from its index alone."""

from functools import lru_cache

from splitproof.cache.views import cached
from splitproof.core.datasets.index import DatasetIndex, open_index
from splitproof.core.gates.gate import Measurements
from splitproof.core.runs.config import Config
from splitproof.core.runs.preview import HoldoutChoice, SplitPlan, plan, plan_split, rank_holdouts
from splitproof.core.splits.settings import SplitSettings
from splitproof.core.splits.statistics import SplitFacts


@lru_cache(maxsize=4)
def dataset_index(key: str) -> DatasetIndex:
    return open_index(key)


def split_settings(config: Config) -> SplitSettings:
    return SplitSettings(**{name: getattr(config, name) for name in SplitSettings.model_fields})


def measurements(key: str, config: Config) -> Measurements:
    """Only a new split needs new measures. Guards and thresholds are applied afterwards."""
    return _planned(key, split_settings(config)).with_guards(config.guards, config.max_features)


def split_facts(key: str, config: Config) -> SplitFacts:
    """The rows' side, which is ready well before the features' measures."""
    return _split(key, split_settings(config)).facts


@lru_cache(maxsize=32)
def _split(key: str, settings: SplitSettings) -> SplitPlan:
    return plan_split(dataset_index(key), Config(**dict(settings)))


@lru_cache(maxsize=32)
def _planned(key: str, settings: SplitSettings) -> Measurements:
    config = Config(**dict(settings))
    return cached(
        Measurements,
        lambda: plan(dataset_index(key), config, _split(key, settings)),
        *("plan", key, config.toml()),
    )


def holdout_ranking(key: str, config: Config) -> tuple[HoldoutChoice, ...]:
    return cached(
        tuple[HoldoutChoice, ...],
        lambda: rank_holdouts(dataset_index(key), config),
        *("holdouts", key, config.ratios, config.min_train_share),
    )
