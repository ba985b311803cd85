"""What a user can choose about a cross-dataset study."""

from typing import Literal

from pydantic import Field, field_validator

from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.profile import Concept
from splitproof.core.models.settings import TrainingSettings

Protocol = Literal["governed", "paper"]


class DatasetSettings(ReadOptions):
    concepts: dict[str, Concept] = Field(default_factory=dict)
    """Added to the profile's. A plain string is a formula."""
    captures: str | None = None
    """Datasets with the same word here were made from the same traffic."""

    @field_validator("concepts", mode="before")
    @classmethod
    def _from_formulas(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: {"formula": v} if isinstance(v, str) else v for name, v in given.items()}


class CrossSettings(TrainingSettings):
    models: tuple[str, ...] = ("lightgbm",)
    features: Literal["concepts", "columns"] | None = None
    """None takes the shared concepts, or without any the columns of one shared schema."""
    protocol: Literal["both", "governed", "paper"] = "both"
    adapt: bool = True
    pooled: bool = True
    datasets: dict[str, DatasetSettings] = Field(default_factory=dict)

    @property
    def protocols(self) -> tuple[Protocol, ...]:
        return ("governed", "paper") if self.protocol == "both" else (self.protocol,)
