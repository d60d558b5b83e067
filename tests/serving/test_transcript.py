"""What a visitor is shown of a run."""

from html.parser import HTMLParser

import pytest
from building import chain, each
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.flows.engine.events import EffectEnded, EffectStarted
from promptblocks.flows.engine.record import EffectRecord
from promptblocks.serving.chat_page.markup import MAX_MARKDOWN_LENGTH, as_html
from promptblocks.serving.chat_page.sources import sources_in
from promptblocks.serving.chat_page.transcript import PageOptions, Transcript

TAGS = "p br hr em strong s a ul ol li blockquote h1 h2 h3 h4 h5 h6 pre code div span button table thead tbody tr th td"
ATTRIBUTES = "href title target rel class start type data-copy aria-label tabindex role"
PIECES = [
    *("<img src=x>", "<script>", '" onclick="x', "'", "&#106;", "\\", "`", "*", "# ", "> ", "1. ", " ", "\n", "\n\n"),
    *("[a](", "![a](", ")", "<", ">", "[a]", "[a]: ", "\n```", "\n|a|b|\n|:-:|--|\n", "https://a.invalid/"),
    *("javascript:alert(1)", "data:image/png;base64,AA", "//a.invalid", "/chat/forget", "a@b.invalid"),
]


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS.split() and dict(attributes).keys() <= set(ATTRIBUTES.split())
        assert dict(attributes).get("href", "http://").startswith(("http://", "https://", "mailto:"))


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=10, max_size=10))
def test_no_text_makes_html_that_loads_or_runs(texts):
    for text in texts:
        Inert().feed(as_html(text))


def test_a_very_long_text_stays_text():
    assert as_html("<b>*a*" + " " * MAX_MARKDOWN_LENGTH).startswith('<p class="plain">&lt;b&gt;*a*')


@pytest.mark.parametrize(
    ("request_", "result", "shown"),
    [
        ({}, {"passages": [{"source": "a.pdf", "page": 2, "text": "t"}]}, [("a.pdf, page 2", "")]),
        ({}, {"sources": ["a.pdf"], "parts": ["t"]}, [("a.pdf", "")]),
        ({"url": "https://a.invalid"}, {"title": "A", "text": "t"}, [("A", "https://a.invalid")]),
        ({}, [{"title": "A", "url": "javascript:x", "snippet": "t"}], [("A", "")]),
        ({}, ["a notice"], []),
    ],
)
def test_sources(request_, result, shown):
    effect = EffectRecord(EffectStarted(1, 0, "any", request_, "", 0), EffectEnded(1, 0, result, None, 0, 0, 0))
    assert [(source.name, source.url) for source in sources_in(effect)] == shown


async def test_what_a_child_flow_says_to_its_block_is_not_shown(bench):
    record = await bench.run(chain(words=each(chain(say=("Template", {"text": "{{InMessage}}!"})))), "a b")
    assert sum(step.outcome.said is not None for step in record.steps) == 3
    assert Transcript.of(record, PageOptions(True, (), lambda _: False)).to_json()["parts"] == [
        {"kind": "reply", "html": "<p>a! b!</p>\n"}
    ]
