"""Describes what a model can do, as read from its file or settings and corrected by what its endpoint refuses."""

from dataclasses import dataclass, replace

from pydantic import BaseModel

from ..settings.store import Protocol


@dataclass(frozen=True)
class Profile:
    # The context is in tokens. None means that it is not known, here and for reasoning.
    context: int | None = None
    tools: bool = True
    images: bool = True
    reasoning: bool | None = None
    protocol: Protocol = "chat"

    def corrected(self, by: BaseModel) -> "Profile":
        """Return this profile with what the settings or a learned profile state. What they leave open stays."""
        return replace(self, **by.model_dump(include=set(vars(self)), exclude_none=True))

    def __str__(self) -> str:
        abilities = [name for name in ("tools", "images", "reasoning") if getattr(self, name)]
        context = [f"{self.context:,} tokens"] if self.context else []
        told = ", ".join([*context, *abilities]) or "plain chat"
        return f"{told}, through /responses" if self.protocol == "responses" else told
