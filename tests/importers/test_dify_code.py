import pytest
from building import run
from dify import answer, code, imported


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("javascript", "function main({text}) { return {out: encodeURIComponent(text)} }"),
        ("javascript", "async function main(given) { return {out: encodeURIComponent(given.text)} }"),
        ("python3", "from urllib.parse import quote\ndef main(text: int): return {'out': quote(text)}"),
    ],
)
async def test_a_code_node_runs_as_it_is_written(language, text):
    node = code("", text="sys.query") | {"code_language": language, "code": text}
    flow = imported({"quote": node, "say": answer("{{#quote.out#}}")}).flow
    assert (await run(flow, "a 茶")).end.output == "a%20%E8%8C%B6"
