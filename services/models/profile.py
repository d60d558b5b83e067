"""What a model can do. It is read from the model's file or settings, and corrected by what its endpoint refuses."""

from dataclasses import dataclass, replace

from ..settings.store import ModelSettings


@dataclass(frozen=True)
class Profile:
    # In tokens. None means that it is not known, here and for reasoning.
    context: int | None = None
    tools: bool = True
    images: bool = True
    reasoning: bool | None = None

    def with_settings(self, settings: ModelSettings) -> "Profile":
        """What the user has stated goes before what is read or assumed."""
        return replace(self, **settings.model_dump(include=set(vars(self)), exclude_none=True))

    def __str__(self) -> str:
        abilities = [name for name in ("tools", "images", "reasoning") if getattr(self, name)]
        context = [f"{self.context:,} tokens"] if self.context else []
        return ", ".join([*context, *abilities]) or "plain chat"
