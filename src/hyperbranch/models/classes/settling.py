"""Methods that need validation rows only to settle a few settings."""

from abc import abstractmethod
from typing import Any

from hyperbranch.models.base import ClassModel


class Settling(ClassModel):
    @abstractmethod
    def settled(self) -> dict[str, Any]:
        """The settings that validation chose. With them, the method can train on every row."""
