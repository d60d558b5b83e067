"""Sets a leading <think> section apart from the answer, as the reply streams."""

from .chat import OnChunk

_OPEN, _CLOSE = "<think>", "</think>"


class ReasoningSplitter:
    def __init__(self, on_chunk: OnChunk | None = None) -> None:
        self._on_chunk = on_chunk
        self._answer: list[str] = []
        self._reasoning: list[str] = []
        self._held = ""  # This text may yet turn out to be a tag.
        self._thinking = False

    def add_reasoning(self, text: str) -> None:
        self._give(text, reasoning=True)

    def add_content(self, text: str) -> None:
        text, self._held = self._held + text, ""
        while text:
            if self._thinking:
                thought, closed, text = text.partition(_CLOSE)
                if not closed and _CLOSE.startswith(tail := thought[thought.rfind("<") :]):
                    thought, self._held = thought.removesuffix(tail), tail
                self._give(thought, reasoning=True)
                self._thinking = not closed
            elif self._answer:
                return self._give(text, reasoning=False)
            elif (text := text.lstrip()).startswith(_OPEN):
                self._thinking, text = True, text.removeprefix(_OPEN)
            elif _OPEN.startswith(text):
                self._held, text = text, ""
            else:
                return self._give(text, reasoning=False)
        return None

    def finish(self) -> tuple[str, str]:
        """Return the answer and the reasoning."""
        self._give(self._held, reasoning=self._thinking)
        answer, reasoning = "".join(self._answer), "".join(self._reasoning)
        # Some chat templates open the section themselves, so only its end is in the reply.
        before, closed, after = answer.partition(_CLOSE)
        if closed and not reasoning and _OPEN not in before and (before.endswith("\n") or after.startswith("\n")):
            reasoning, answer = before, after
        return answer.strip(), reasoning.strip()

    def _give(self, text: str, reasoning: bool) -> None:
        if text:
            (self._reasoning if reasoning else self._answer).append(text)
            if self._on_chunk:
                self._on_chunk(text, reasoning)
