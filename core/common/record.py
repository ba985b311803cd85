"""The base of every value that passes between layers or is stored as JSON."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from splitproof.core.common.errors import InputError


class Record(BaseModel):
    # Building validators on first use keeps the commands quick to start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def from_user(cls, values: dict[str, Any]) -> Self:
        """Validates settings that a person wrote, failing with one sentence."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "value_error":
                raise InputError(str(first["ctx"]["error"])) from None
            name = ".".join(str(step) for step in first["loc"])
            if first["type"] == "extra_forbidden":
                raise InputError(f"There is no setting named {name!r}.") from None
            if first["type"] == "missing":
                raise InputError(f"The setting {name!r} is missing.") from None
            reason = first["msg"][0].lower() + first["msg"][1:]
            raise InputError(f"{name} cannot be {first['input']!r}: {reason}.") from None
