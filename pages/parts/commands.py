"""Settings as the words of a command, so that what the dashboard runs can be repeated by hand."""

from pathlib import Path
from typing import Any

import tomli_w

from splitproof.core.common.files import atomic_file, fingerprint
from splitproof.core.common.workspace import workspace
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.gates.verdict import GATES
from splitproof.core.runs.config import Config

Words = list[str | Path | int]
AS_OPTIONS = {"profile", "layout", "label", "device", "time", "benign", "separator", "decimal"}
AS_OPTIONS |= {"encoding", "sheet", "oui", "drop"}


def option(name: str, value: object) -> Words:
    text = str(value)
    return [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]


def reading_arguments(
    options: ReadOptions, config: Config | None = None, *, is_check: bool = False
) -> Words:
    """Reading options, and those of `config` that have no option of their own."""
    read = options.model_dump(mode="json", exclude_defaults=True)
    rare = {"min_train_share", "unknown_devices"} | ({"seed"} if is_check else set())
    rest = config.model_dump(include=rare, exclude_defaults=True) if config else {}
    if not rest and read.keys() <= AS_OPTIONS:
        pairs = [("drop", name) for name in read.pop("drop", ())] + list(read.items())
        return [word for pair in pairs for word in option(*pair)]
    return config_arguments(rest | {"read": read})


def config_arguments(settings: dict[str, Any]) -> Words:
    """For settings that only a file can hold."""
    text = tomli_w.dumps(settings)
    path = workspace("settings") / f"{fingerprint(text)}.toml"
    with atomic_file(path) as draft:
        draft.write_bytes(text.encode())
    return ["--config", path]


def rule_arguments(config: Config) -> Words:
    """What `audit` and `check` share."""
    pairs = [("holdout", name) for name in config.holdout or ["none"]]
    pairs += [
        ("threshold", f"{n}={x}") for n, x in config.thresholds.items() if x != GATES[n].default
    ]
    pairs += [("waive", f"{name}={reason}") for name, reason in config.waivers.items()]
    return [word for pair in pairs for word in option(*pair)]


def audit_arguments(config: Config) -> Words:
    usual = Config()
    pairs: list[tuple[str, object]] = [("split", config.split)]
    if config.ratios != usual.ratios:
        pairs.append(("ratios", "/".join(f"{100 * share:.10g}" for share in config.ratios)))
    if config.seed != usual.seed:
        pairs.append(("seed", config.seed))
    if config.max_features:
        pairs.append(("max-features", config.max_features))
    guards = config.guards.model_dump(exclude_defaults=True)
    pairs += [("guard", f"{name}={value}") for name, value in guards.items()]
    return rule_arguments(config) + [word for pair in pairs for word in option(*pair)]
