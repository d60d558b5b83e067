import html
import json
from urllib.parse import parse_qs, quote, quote_plus, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.nodes.tools.requests import RequestFiller
from promptblocks.services.tools.redaction import Redactor

texts = st.text() | st.text("/?#&=%+.\\\"'{}\r\n @:é")
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


def filler(value):
    return RequestFiller(lambda _: value, {"key": "hunter2"})


@given(texts.filter(lambda text: text not in (".", "..")))
def test_a_value_stays_in_its_part_of_an_address(text):
    parts = urlsplit(filler(text).url("https://shop.test/items/{{x}}/price?q={{x}}&page=1"))
    assert (parts.netloc, parts.fragment) == ("shop.test", "")
    assert [unquote(part) for part in parts.path.split("/")] == ["", "items", text, "price"]
    assert parse_qs(parts.query, keep_blank_values=True) == {"q": [text], "page": ["1"]}


@given(values, texts)
def test_a_json_body_gives_back_each_value(value, text):
    fill = RequestFiller({"value": value, "text": text}.get, {})
    body = fill.body(r'{"quoted": "a \" {{text}} \\", "whole": {{value}}, "list": [{{text}}]}', "json")
    assert json.loads(body) == {"quoted": f'a " {text} \\', "whole": value, "list": [text]}


@given(texts)
def test_a_form_gains_no_field_and_a_header_no_line(text):
    assert parse_qs(filler(text).body("a={{x}}&b=1", "form"), keep_blank_values=True) == {"a": [text], "b": ["1"]}
    header = filler(text).header("<{{x}}>")
    assert header.isascii() and header.isprintable()
    assert "%" in text or unquote(header) == f"<{text}>"


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1))
def test_a_secret_is_hidden_however_a_server_spells_it(tail):
    secret = f"Key{tail}End"
    in_json = json.dumps(secret)[1:-1]
    spellings = [secret, quote(secret), quote_plus(secret), quote(quote(secret, safe="")), html.escape(secret)]
    spellings += [in_json, in_json.replace("/", "\\/"), json.dumps(in_json)[1:-1]]
    spellings += ["".join(form % ord(c) for c in secret) for form in ("\\u%04X", "%%%02x", "&#%d;")]
    assert {Redactor([secret]).text(f"({spelling})") for spelling in spellings} == {"([secret])"}


def test_a_value_is_never_read_as_a_secrets_name():
    assert filler("{{#secret.key#}}").body("{{x}} {{#secret.key#}}", "text") == "{{#secret.key#}} hunter2"


def test_what_cannot_be_encoded_is_refused():
    with pytest.raises(UserError, match="would change the address's path"):
        filler("..").url("https://shop.test/items/{{x}}/price")
    with pytest.raises(UserError, match="The body is not valid JSON"):
        filler(1).body('{"a": {{x}}', "json")
