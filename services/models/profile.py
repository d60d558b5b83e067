"""What a model can do. It is read from the model's file or settings, and corrected by what its endpoint refuses."""

from dataclasses import dataclass, replace

from pydantic import BaseModel

from ..settings.store import Protocol


@dataclass(frozen=True)
class Profile:
    # In tokens. None means that it is not known, here and for reasoning.
    context: int | None = None
    tools: bool = True
    images: bool = True
    reasoning: bool | None = None
    protocol: Protocol = "chat"

    def corrected(self, by: BaseModel) -> "Profile":
        """Take what the settings state, or what has been learned. What that leaves open stays as it is."""
        return replace(self, **by.model_dump(include=set(vars(self)), exclude_none=True))

    def __str__(self) -> str:
        abilities = [name for name in ("tools", "images", "reasoning") if getattr(self, name)]
        context = [f"{self.context:,} tokens"] if self.context else []
        told = ", ".join([*context, *abilities]) or "plain chat"
        return f"{told}, through /responses" if self.protocol == "responses" else told
