"""The base of each method's frozen settings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hyperbranch.errors import InputError


class Settings(BaseModel):
    """A method's settings, each a field with a default and bounds. None lets the method decide."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    search: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """The values that tuning may try for each setting."""

    @classmethod
    def parse(cls, given: Mapping[str, Any], method: str) -> Self:
        """Check a user's settings. Numbers and flags may come as text."""
        refuse_unknown(given, list(cls.model_fields), method)
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            where = f"{first['loc'][0]}={first['input']!r}" if first["loc"] else "settings"
            raise InputError(f"{where} for {method}: {first['msg']}") from None

    def over(self, defaults: Mapping[str, Any]) -> Self:
        """A copy in which `defaults` fill in the settings that the user did not give."""
        given = self.model_dump(exclude_unset=True)
        return type(self)(**{**self.model_dump(), **defaults, **given})

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class TrainingSettings(Settings):
    epochs: int = Field(200, ge=1)
    patience: int | None = Field(50, ge=1)
    learning_rate: float = Field(0.01, gt=0)
    weight_decay: float = Field(0.0, ge=0)


def refuse_unknown(given: Iterable[str], known: Sequence[str], method: str) -> None:
    for key in given:
        if key not in known:
            listing = f"Its settings are {', '.join(sorted(known))}" if known else "It has none"
            raise InputError(f"{method} has no setting {key!r}. {listing}")
