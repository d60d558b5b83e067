from hypothesis import given
from hypothesis import strategies as st

from promptblocks.nodes.documents import outline

LINES = [
    "",
    "",
    "# One",
    "## Two ##",
    "Words",
    "===",
    "---",
    "```",
    "a | b",
    "--|--",
    "| 1 | 2 |",
    "    # code",
    "- item",
]


def stretches(text):
    return [
        (each.headings, list(getattr(each, "lines", None) or getattr(each, "rows", ())))
        for each in outline.stretches_of(text, "markdown")
    ]


def test_a_hash_in_code_and_a_files_front_matter_are_no_headings():
    text = "---\ntitle: Tea\nyear: 2026\n---\n\nPrices\n======\n\n"
    text += "```\n# a comment\n```\n\n    # another\n\n## Green ##\nThree."
    titles = [[heading.title for heading in headings] for headings, _ in stretches(text)]
    assert titles == [[], ["Prices"], ["Prices", "Green"]]


@given(st.lists(st.sampled_from(LINES), max_size=40), st.integers(1, 6))
def test_the_outline_does_not_depend_on_where_the_parsers_windows_end(monkeypatch, lines, size):
    whole = stretches("\n".join(lines))
    with monkeypatch.context() as patched:
        patched.setattr(outline, "_WINDOW_LINES", size)
        assert stretches("\n".join(lines)) == whole
