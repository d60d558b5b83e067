"""Scripts for the scripted endpoint that refuse, think and call tools as real providers do, in their words."""

import json

from scripted import Plain, Stream, sensible


def refusal(message, status=400, **more):
    return Plain(status, {"error": {"message": message, "type": "invalid_request_error", **more}})


def refusing(option, reply):
    return lambda body: reply if option in body else whole(body)


def whole(body):
    """As a stream only if one was asked for."""
    if body.get("stream"):
        return sensible(body)
    if "stream_options" in body:
        return refusal("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
    return Plain(200, {"choices": [{"message": {"content": sensible(body)}, "finish_reason": "stop"}]})


REFUSING = {
    "claude": ("temperature", refusal("`temperature` is deprecated for this model.")),
    "kimi": ("temperature", refusal("invalid temperature: only 1 is allowed for this model")),
    "openai, reasoning": (
        "temperature",
        refusal(
            "Unsupported value: 'temperature' does not support 0 with this model. Only the default (1) value is"
            " supported.",
            param="temperature",
        ),
    ),
    "openai, unverified": (
        "stream",
        refusal("Your organization must be verified to stream this model.", param="stream"),
    ),
    "deepseek": ("response_format", refusal("This response_format type is unavailable now")),
    "openrouter": (
        "temperature",
        refusal(
            "Provider returned error",
            metadata={"raw": json.dumps({"error": {"message": "`temperature` is deprecated for this model."}})},
        ),
    ),
}
TOO_LONG = {
    "openai": refusal("This model's maximum context length is 8192 tokens.", code="context_length_exceeded"),
    "claude": refusal("prompt is too long: 210266 tokens > 200000 maximum"),
    "gemini": Plain(
        400,
        [
            {
                "error": {
                    "message": "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
                }
            }
        ],
    ),
    "llama.cpp": refusal("request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it"),
    "lm studio": Stream([b'data: {"error": {"message": "request exceeds the available context size"}}\n\n']),
}
NO_TOOLS = {
    "ollama": refusal("registry.ollama.ai/library/gemma3:latest does not support tools"),
    "openrouter": refusal("No endpoints found that support tool use.", 404),
    "vllm": refusal('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    "llama.cpp": refusal("tools param requires --jinja flag", 500),
}


def thinking(answer=sensible):
    """Thinks for 2,000 tokens, which count against the limit."""

    def script(body):
        thought = {"reasoning_content": "Hmm."}
        return Stream([thought], "length") if body.get("max_tokens", 2000) < 2000 else Stream([thought, answer(body)])

    return script


def calling(*calls, before=()):
    """As OpenAI streams them: each name first, and then the arguments of all, a character at a time."""
    texts = [arguments if isinstance(arguments, str) else json.dumps(arguments) for _, arguments in calls]
    pieces = [
        {"index": index, "id": f"id{index}", "type": "function", "function": {"name": name, "arguments": ""}}
        for index, (name, _) in enumerate(calls)
    ]
    for place in range(max(map(len, texts))):
        pieces += [{"index": i, "function": {"arguments": text[place : place + 1]}} for i, text in enumerate(texts)]
    return Stream([*before, *({"tool_calls": [piece]} for piece in pieces)], "tool_calls")


def results_in(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]
