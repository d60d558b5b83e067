"""Puts a reply together from the frames in which an endpoint sends it."""

import json
from typing import Any

from ...common.text import well_formed
from .chat import RESPONSE_ITEMS, OnChunk, Reply
from .reasoning import ReasoningSplitter
from .usage import Usage, usage_in

Frame = dict[str, Any]
_WHOLE = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "tool_calls", "tool_use"}
_CUT_OFF = {
    "length": "it reached the limit on tokens",
    "content_filter": "the endpoint's content filter stopped it",
    None: "the endpoint stopped sending before the end",
}


class Fragments:
    def __init__(self, on_chunk: OnChunk | None) -> None:
        self.answered = False
        self.length = 0
        self._splitter = ReasoningSplitter(on_chunk)
        self._finish: str | None = None
        self._model = ""
        self._usage: Frame = {}
        self._timings: Frame = {}
        self._calls: list[Frame] = []
        self._call_at: dict[Any, Frame] = {}
        self._carried: Frame = {}

    def add(self, frame: Frame) -> None:
        self._usage = frame.get("usage") or self._usage
        self._timings = frame.get("timings") or self._timings
        self._model = frame.get("model") or self._model
        self.length += frame.get("pending", 0)
        for choice in (frame.get("choices") or ())[:1]:
            self._add_part(choice.get("delta") or choice.get("message") or {})
            self._finish = choice.get("finish_reason") or ("stop" if "message" in choice else self._finish)
            self.answered = True

    @property
    def usage(self) -> Usage:
        return usage_in(self._usage)

    def reply(self, model: str, provider: str) -> Reply:
        text, reasoning = map(well_formed, self._splitter.finish())
        usage, finish = self.usage, self._finish
        thought = reasoning or usage.reasoning
        cut_off = None if str(finish).lower() in _WHOLE else _CUT_OFF.get(finish, f"the endpoint said '{finish}'")
        if "reasoning_content" in self._carried:
            self._carried["reasoning_content"] = "".join(self._carried["reasoning_content"])
        for call in self._calls:
            call["function"]["arguments"] = "".join(call["function"]["arguments"])
        return Reply(
            text,
            reasoning,
            cut_off,
            str(self._model or model),
            provider,
            tokens_in=usage.tokens_in,
            tokens_out=usage.tokens_out,
            tokens_cached=usage.cached or int(self._timings.get("cache_n") or 0),
            seconds_in_model=sum(float(self._timings.get(part) or 0) for part in ("prompt_ms", "predicted_ms")) / 1000,
            tool_calls=self._calls,
            carried=self._carried if self._calls else {},
            # Gemini neither shows nor counts its thinking, but nothing else ends a reply before its first word.
            spent_on_thinking=finish == "length" and bool(thought or not (text or self._calls)),
        )

    def _add_part(self, part: Frame) -> None:
        reasoning = part.get("reasoning_content") or part.get("reasoning") or ""
        content = part.get("content") or part.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(piece.get("text", "") for piece in content)
        self._splitter.add_reasoning(reasoning)
        self._splitter.add_content(content)
        self.length += len(reasoning) + len(content)
        for fragment in part.get("tool_calls") or ():
            self._add_to_call(fragment)
        if part.get("reasoning_content") is not None:
            self._carried.setdefault("reasoning_content", []).append(part["reasoning_content"])
        self._carried |= {key: part[key] for key in ("extra_content", RESPONSE_ITEMS) if part.get(key)}
        for detail in part.get("reasoning_details") or ():
            self._add_detail(detail)

    def _add_to_call(self, fragment: Frame) -> None:
        function, index = fragment.get("function") or {}, fragment.get("index")
        call = self._call_at.get(index)
        # Gemini sends whole calls with no index, or with the same one, and at times with no id.
        is_another = call is not None and (
            fragment["id"] != call["id"] if fragment.get("id") and call["id"] else _is_whole_call(function, call)
        )
        if call is None or is_another:
            call = self._call_at[index] = {"id": "", "type": "function", "function": {"name": "", "arguments": []}}
            self._calls.append(call)
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["function"]["name"] = call["function"]["name"] or str(function.get("name") or "")
        call["function"]["arguments"].append(arguments)
        call |= {key: value for key, value in fragment.items() if value and key not in ("index", "function")}
        self.length += 1 + len(arguments)

    def _add_detail(self, detail: Frame) -> None:
        """Add a reasoning detail. OpenRouter streams a text's detail in pieces, with its signature in the last."""
        details = self._carried.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        words = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if words and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            joined = (last.get(words) or "") + (detail.get(words) or "")
            last |= {key: value for key, value in detail.items() if value} | {words: joined}
        else:
            details.append(dict(detail))


def _is_whole_call(function: Frame, earlier: Frame) -> bool:
    has_ended = "".join(earlier["function"]["arguments"][-1:]).rstrip().endswith("}")
    return bool(function.get("name")) and has_ended and str(function.get("arguments", "")).lstrip().startswith("{")
