"""Takes keys and passwords out of a Dify file, before anything is made from it."""

import re
from collections.abc import Callable
from typing import Any

from ...flows.document.flow import free_name

_NAME = (
    r"(?:api|access|secret|app|private|subscription|auth|client)[-_ ]?key"
    r"|secret|token|passw(?:or)?d|pwd|authorization|cookie"
)
_SECRET_NAME = re.compile(rf"(?!.*(?:max|num|page|next|stop|eos)[-_]?token).*(?:{_NAME})", re.I)
_LOOSE_NAME = re.compile(r"(?:.*[-_])?key|appid|ak|sk|sign(?:ature)?|auth", re.I)
# By their look, in any text. The group `value` is the key.
_ANYWHERE = [
    re.compile(pattern)
    for pattern in (
        r"(?<![\w-])(?P<value>(?:sk-|(?:app|dataset)-(?=[A-Za-z0-9]{24})|gh[pous]_|github_pat_|hf_|xox[abp]-|tvly-|jina_|gsk_|AIza)(?=[\w-]{0,200}\d)[A-Za-z0-9_-]{20,})",
        r"\b(?P<value>AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
        r"\bBearer +(?P<value>(?=[\w.~+/=-]{0,200}\d)[A-Za-z0-9_.~+/=-]{12,})",
        r"://[^\s/@:]{0,200}:(?P<value>[^\s/@{]{1,500})@",
        rf"(?i)[?&](?P<name>[\w-]{{0,30}}(?:{_NAME})|key|appid)=(?P<value>[^&\s\"'{{}}<>\\]+)",
    )
]
# Only in code and in settings. In a prompt, such a line is more likely an example.
_ASSIGNED = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,60})\\?["']?\s{0,9}[:=]\s{0,9}"""
    r"""\\?["'](?:(?:Bearer|Basic) )?(?P<value>[^\s"'\\{}]{6,})\\?["']"""
)
_LINE = re.compile(r"^ *(?P<name>[\w-]{1,60}) *: *(?:(?:Bearer|Basic|Token) +)?+(?P<value>[^\s{][^\n{]*?) *\r?$", re.M)
_PROSE = ("prompt_template", "instruction", "answer", "template", "text", "desc", "memory", "features", "task_schema")
# Of an entry that is named elsewhere in its mapping.
_NAMING, _HOLDING = ("name", "variable", "key"), ("value", "default")


def is_secret_name(name: str, *, loosely: bool = False) -> bool:
    return bool(_SECRET_NAME.fullmatch(name[:100]) or (loosely and _LOOSE_NAME.fullmatch(name[:100])))


def mark_of(name: str) -> str:
    return f"{{{{#secret.{name}#}}}}"


class Keys:
    """Each key gives way to {{#secret.NAME#}}."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        return list(self._names.values())

    def taken_out_of(self, raw: dict[str, Any]) -> dict[str, Any]:
        clean = self._cleaned(raw, "", prose=False)
        # A key that is known by its place may stand elsewhere too. A short one would match ordinary words.
        if known := sorted((value for value in self._names if len(value) >= 12), key=len, reverse=True):
            pattern = re.compile("|".join(map(re.escape, known[:1000])))
            clean = _mapped(clean, lambda text: pattern.sub(lambda match: mark_of(self._names[match[0]]), text))
        return clean

    def _mark(self, value: str, name: str) -> str:
        if value not in self._names:
            wanted = re.sub(r"^[^A-Za-z]+|[^A-Za-z0-9_]", "", name.replace("-", "_"))[:30] or "key"
            self._names[value] = free_name(wanted, set(self._names.values()))
        return mark_of(self._names[value])

    def _cleaned(self, value: Any, key: str, prose: bool) -> Any:
        if isinstance(value, list):
            return [self._cleaned(item, key, prose) for item in value]
        if isinstance(value, str):
            return self._text(value, key, prose)
        if not isinstance(value, dict):
            return value
        own = next((value[k] for k in _NAMING if isinstance(value.get(k), str)), key)
        declared = value.get("value_type") == "secret"
        holds = declared or is_secret_name(own, loosely=key == "environment_variables")
        clean = {}
        for name, item in value.items():
            if declared and name == "value" and not item:  # Dify exports a secret with no value unless asked
                clean[name] = self._mark(f"\0{own}", own)
            elif not prose and _is_literal(item) and ((holds and name in _HOLDING) or is_secret_name(name)):
                clean[name] = self._mark(str(item).strip(), own if name in _HOLDING else name)
            else:
                clean[name] = self._cleaned(item, name, prose or name in _PROSE)
        return clean

    def _text(self, text: str, key: str, prose: bool) -> str:
        lines = key in ("headers", "params") or (key == "data" and not text.lstrip().startswith(("{", "[")))

        def without(match: re.Match[str]) -> str:
            name = match.groupdict().get("name") or ("password" if match[0].startswith("://") else "api_key")
            if match.re in (_LINE, _ASSIGNED) and not is_secret_name(name, loosely=match.re is _LINE):
                return match[0]
            start, end = (offset - match.start() for offset in match.span("value"))
            return match[0][:start] + self._mark(match["value"], name) + match[0][end:]

        for pattern in [*[_LINE] * lines, *[_ASSIGNED] * (not prose), *_ANYWHERE]:
            text = pattern.sub(without, text)
        return text


def _is_literal(value: Any) -> bool:
    """Not a reference to where the key comes from, nor a count or a flag."""
    return (isinstance(value, str) and bool(value.strip()) and "{{#" not in value) or (
        type(value) is int and value > 999
    )


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
