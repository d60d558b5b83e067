"""Defines the rating and comment that a person gives a run's answer."""

from dataclasses import dataclass
from typing import Literal

Rating = Literal["up", "down"]
MAX_COMMENT_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class Feedback:
    rating: Rating
    comment: str = ""

    def __str__(self) -> str:
        return f"Marked {self.rating}: {self.comment}" if self.comment else f"Marked {self.rating}"
