"""Every setting of an audit."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, model_validator

from splitproof.core.common.errors import InputError
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.features.selection import Guards
from splitproof.core.gates.verdict import GATES, check_rules, gates_of
from splitproof.core.splits.settings import SplitSettings

COMMAND_LINE_NAMES = {"threshold": "thresholds", "guard": "guards", "waive": "waivers"}


class Config(SplitSettings):
    max_features: int | None = Field(default=None, ge=1)
    guards: Guards = Field(default_factory=Guards)
    thresholds: dict[str, float] = Field(default_factory=dict)
    """Only those that differ from their gate's default need stating."""
    waivers: dict[str, str] = Field(default_factory=dict)
    read: ReadOptions = Field(default_factory=ReadOptions)

    @model_validator(mode="after")
    def _gates_exist(self) -> Self:
        check_rules(self.thresholds, self.waivers)
        return self

    @classmethod
    def load(cls, path: Path | str) -> Config:
        try:
            return cls.from_user(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except FileNotFoundError:
            raise InputError(f"The settings file {path} does not exist.") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"The settings file {path} is not valid TOML: {error}.") from None

    def toml(self) -> str:
        read = self.read.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True) | {"read": read})

    def with_defaults_of(self, rules: int) -> Config:
        """States each threshold whose default has changed since these rules."""
        then = {n: g.default for n, g in gates_of(rules).items() if g.default != GATES[n].default}
        return self.model_copy(update={"thresholds": then | self.thresholds})

    def updated(self, **options: Any) -> Config:
        """With these options on top; None changes nothing. Reading options go by name too."""
        values = self.model_dump()
        for given, option in options.items():
            name = COMMAND_LINE_NAMES.get(given, given)
            if option is None:
                continue
            if isinstance(option, Guards | ReadOptions):
                option = option.model_dump(exclude_unset=name == "read")
            elif name == "holdout" and isinstance(option, str):
                option = [option]
            elif isinstance(option, Path):
                option = str(option)
            home = values["read"] if name in ReadOptions.model_fields else values
            is_merged = home is values and isinstance(option, Mapping) and name in values
            home[name] = {**(home[name] or {}), **option} if is_merged else option
        return Config.from_user(values)


def configure(config: Config | Path | str | None, **options: Any) -> Config:
    """Options win over the settings file, which wins over the defaults."""
    if not isinstance(config, Config):
        config = Config.load(config) if config else Config()
    return config.updated(**options)
