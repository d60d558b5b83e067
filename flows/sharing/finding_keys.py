"""Defines the rules by which keys and passwords are found, for importing, checking and exporting alike."""

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

from ..document.flow import free_name

_NAME = (
    r"(?:api|access|secret|app|private|subscription|auth|client)[-_ ]?key"
    r"|secret|token|passw(?:or)?d|pwd|authorization|cookie|credentials?|pass[-_]?(?:code|phrase)"
    r"|(?:auth|authorization|access|secret)[-_ ]?code"
)
_SECRET_NAME = re.compile(rf"(?!.*(?:max|num|page|next|stop|eos)[-_]?token).*(?:{_NAME})(?:[-_]?(?:value|\d+))?", re.I)
# These can hardly mean anything else, so a request that has one written out is refused, and not only warned of.
_CREDENTIAL_NAME = re.compile(r"(.*[-_])?(api[-_]?key|authorization|password|secret|(access|auth|api)[-_]?token)", re.I)
_LOOSE_NAME = re.compile(
    r"(?i:(?!(?:.*[-_])?(?:sort|order|group|search|cache|primary|foreign|partition|idempotency|storage)[-_]?key))"
    r"(?:(?i:(?:.*[-_])?(?:key|auth|pass|sig|sign|signature)|appid|ak|sk)|.*[a-z]Key)"
)
# These find keys by their look, in any text. The group `value` is the key.
_ANYWHERE = [
    re.compile(pattern)
    for pattern in (
        r"(?<![\w-])(?P<value>(?:sk-|(?:app|dataset)-(?=[A-Za-z0-9]{24})|gh[pous]_|github_pat_|hf_|xox[abp]-|tvly-|jina_|gsk_|AIza)(?=[\w-]{0,200}\d)[A-Za-z0-9_-]{20,})",
        r"\b(?P<value>AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
        r"\bBearer +(?P<value>(?=[\w.~+/=-]{0,200}\d)[A-Za-z0-9_.~+/=-]{12,})",
        r"://[^\s/@:]{0,200}:(?P<value>[^\s/@{]{1,500})@",
    )
]
_IN_QUERY = re.compile(r"[?&](?P<name>[\w.-]{1,60})=(?P<value>[^&#\s\"'{}<>\\]+)")
_ADDRESS_PATH = re.compile(r"(https?://[^\s/?\"']{1,300}|\A\{\{#[\w.]{1,99}#\}\})(/[^\s?\"']{1,2000})")
_IN_XML = re.compile(r"<(?:\w{1,30}:)?(?P<name>[\w-]{1,60})>(?P<value>[^<>{}\s]{1,500})</")
_FIRST_FIELD = re.compile(r"\A(?P<name>[\w.-]{1,60})=(?P<value>[^&\s\"'{}<>\\]+)")
# This finds the values within a known secret that has variables in it, such as a list of cookies.
_PAIR = re.compile(r"=(?P<value>[^\s;&{}]{6,})")
_SCHEME = re.compile(r"\s*(?:Bearer|Basic|Token) +(?=\S)")
_WHOLE = re.compile(r"\A\s*(?P<value>[^\s{}]+)\s*\Z")
# This applies only to code and settings. In a prompt, such a line is more likely an example.
_ASSIGNED = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,60})\\?["']?\s{0,9}[:=]\s{0,9}"""
    r"""\\?["'](?:(?:Bearer|Basic) )?(?P<value>[^\s"'\\{}]{6,})\\?["']"""
)
_LINE = re.compile(r"^ *(?P<name>[\w-]{1,60}) *: *(?:(?:Bearer|Basic|Token) +)?+(?P<value>[^\s{][^\n{]*?) *\r?$", re.M)
_HEXADECIMAL = re.compile(r"[0-9A-Fa-f-]{16,}")
_NAMES_A_THING = re.compile(
    r"(?!.*(?i:session))(?:(?i:(?:.*[-_])?(?:u?u?ids?|identifier|hash|sha\d*|md5|commit|version|model|cursor|v|boundary))"
    r"|.*[a-z](?:Ids?|ID))"
)
Place = Literal["prose", "sent", "other"]
# Some entries have their name under one of the first keys, and their value under one of the second.
_NAMING, _HOLDING = ("name", "variable", "key"), ("value", "default")


def is_secret_name(name: str, *, loosely: bool = False) -> bool:
    return bool(_SECRET_NAME.fullmatch(name[:100]) or (loosely and _LOOSE_NAME.fullmatch(name[:100])))


def is_credential_name(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.fullmatch(name[:100]))


def mark_of(name: str) -> str:
    return f"{{{{#secret.{name}#}}}}"


class Scrubber:
    """Puts {{#secret.NAME#}} in the place of each key in a JSON value. A subclass says how its format is laid out."""

    # A value under these keys is sent out, or is kept to be sent. Only there is a secret known by its look alone.
    SENT: ClassVar[tuple[str, ...]] = ()
    # These keys hold a prompt or other prose, where `password: x` is more likely an example.
    PROSE: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        return list(self._names.values())

    def taken_out_of(self, raw: dict[str, Any]) -> dict[str, Any]:
        return self.without_copies(self.cleaned(raw))

    def without_copies(self, clean: Any) -> Any:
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

    def cleaned(self, value: Any, key: str = "", place: Place = "other", own: str = "") -> Any:
        """Return `value` with its secrets replaced. It stands under `key`, in an entry that is named `own`."""
        if isinstance(value, list | tuple):
            place = "other" if self.is_reference(key, value) else place
            return [self.cleaned(item, key, place) for item in value]
        if isinstance(value, str):
            return self._text(value, key, place, own or key)
        if not isinstance(value, dict):
            return value
        own = next((value[k] for k in _NAMING if isinstance(value.get(k), str)), own or key)
        is_declared, clean = self.is_declared_secret(value), {}
        holds = is_declared or is_secret_name(own, loosely=self.names_are_loose(key))
        for name, item in value.items():
            is_secret = place != "prose" and ((holds and name in _HOLDING) or is_secret_name(name))
            if is_declared and name == "value" and not item:
                clean[name] = self._mark(f"\0{own}", own)
            elif is_secret and _is_literal(item):
                if self.keeps_entry(key, name):
                    clean[name] = self._whole(str(item), own if name in _HOLDING else name)
                else:
                    self._mark(str(item).strip(), name)
            else:
                if is_secret and isinstance(item, str):
                    item = _PAIR.sub(lambda match, name=name: f"={self._mark(match['value'], name)}", item)
                clean[name] = self.cleaned(item, name, self._place_of(name, place), own if name in _HOLDING else "")
        return clean

    def is_reference(self, key: str, items: Sequence[Any]) -> bool:
        """Return whether the list only says where a value comes from."""
        return False

    def is_declared_secret(self, entry: dict[str, Any]) -> bool:
        return False

    def names_are_loose(self, key: str) -> bool:
        """Return whether, under this key, a name such as `key` or `auth` is enough."""
        return False

    def has_header_lines(self, key: str, text: str) -> bool:
        return False

    def keeps_entry(self, key: str, name: str) -> bool:
        """Return whether an entry that is a secret as a whole stays, with a mark as its value."""
        return True

    def _place_of(self, name: str, around: Place) -> Place:
        if around == "prose" or name in self.PROSE:
            return "prose"
        return "sent" if name in self.SENT else around

    def _whole(self, text: str, name: str) -> str:
        scheme = found[0] if (found := _SCHEME.match(text)) else ""
        return scheme + self._mark(text.removeprefix(scheme).strip(), name)

    def _text(self, text: str, key: str, place: Place, own: str) -> str:
        def without(match: re.Match[str]) -> str:
            name = match.groupdict().get("name") or ("password" if match[0].startswith("://") else "api_key")
            name = own if match.re is _WHOLE else name
            if match.re not in _ANYWHERE and not _is_key(name, match["value"], match.re, sent=place == "sent"):
                return match[0]
            start, end = (offset - match.start() for offset in match.span("value"))
            return match[0][:start] + self._mark(match["value"], name) + match[0][end:]

        lines = self.has_header_lines(key, text)
        patterns = [*[_LINE] * lines, *([_ASSIGNED] if place != "prose" else []), *_ANYWHERE, _IN_QUERY]
        if place == "sent" and key not in ("code", "helpers"):
            patterns += [_IN_XML, _FIRST_FIELD, *([_WHOLE] if key in _HOLDING else [])]
        for pattern in patterns:
            text = pattern.sub(without, text)
        return _ADDRESS_PATH.sub(self._without_keys_in_path, text) if place == "sent" else text

    def _without_keys_in_path(self, address: re.Match[str]) -> str:
        """Replace the keys in an address's path. Hexadecimal digits are a key only in a webhook's address."""
        is_hook, steps = "hook" in address[0].lower(), []
        for step in address[2].split("/"):
            bare = step.partition(".")[0]
            is_key = looks_like_key(bare.replace(":", "")) and (is_hook or not _HEXADECIMAL.fullmatch(bare))
            steps.append(self._mark(bare, "path_key") + step.removeprefix(bare) if is_key else step)
        return address[1] + "/".join(steps)


def _is_key(name: str, value: str, found_by: re.Pattern[str], *, sent: bool) -> bool:
    if is_secret_name(name) and found_by is not _WHOLE:
        return True
    if is_secret_name(name, loosely=True):
        # In a body or in code, `key` is as often the name of something.
        is_word = re.fullmatch(r"[a-z]+(?:[-_][a-z]+)*|[A-Z][a-z]+|\d{1,5}", value) or not value.isascii()
        is_sure = found_by is _LINE or (found_by is _IN_QUERY and (sent or name.lower() in ("key", "appid")))
        if is_sure or (sent and not is_word):
            return True
    return (sent or found_by is _IN_QUERY) and looks_like_key(value) and not _NAMES_A_THING.fullmatch(name[:100])


def looks_like_key(value: str) -> bool:
    """Return whether a value is long, and mixes digits, capitals and small letters more than words and versions do."""
    if not re.fullmatch(r"[A-Za-z0-9_+/=%.~-]{16,2000}", value) or re.search(r"\.[a-z]{2,4}$|^/", value):
        return False
    if _HEXADECIMAL.fullmatch(value):
        return bool(re.search(r"\d", value) and re.search("[A-Fa-f]", value))
    longest = max(re.split(r"[-_/.]|%[0-9A-F]{2}", value), key=len)
    runs = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])", longest)
    has_digits = any(run.isdigit() for run in runs)
    return len(longest) >= 12 and len(runs) >= 5 and len(longest) / len(runs) <= (4 if has_digits else 2.5)


def _is_literal(value: Any) -> bool:
    """Return whether a value could be a key itself, and is not a reference to one, a count or a flag."""
    return (isinstance(value, str) and bool(value.strip()) and not re.search(r"\{\{.*\}\}", value)) or (
        type(value) is int and value > 999
    )


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
