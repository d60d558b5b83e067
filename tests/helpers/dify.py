"""Writes small Dify files, and runs the published ones."""

import os
from pathlib import Path

import pytest
import yaml
from building import registry

from promptblocks.importers.reading import import_file

MODEL = {"name": "gpt-4o", "provider": "openai", "mode": "chat"}


def published():
    if "PROMPTBLOCKS_TEST_DATA" not in os.environ:
        pytest.skip("PROMPTBLOCKS_TEST_DATA is not set")
    return {
        path.stem.strip(): path for path in Path(os.environ["PROMPTBLOCKS_TEST_DATA"], "dify", "workflows").iterdir()
    }


def document(nodes, edges=None, version="0.4.0", **workflow):
    """A node is its data, with any `parent`. An edge reads 'a b' or 'a b handle'; left out, the nodes form a chain."""
    nodes = {"start": {"type": "start"}} | nodes
    pairs = [edge.split() for edge in edges.split(",")] if edges else zip(nodes, list(nodes)[1:], strict=False)
    graph = {
        "nodes": [
            {
                "id": name,
                "data": {"title": name} | data,
                "parentId": data.get("parent"),
                "position": {"x": 300 * at, "y": 0},
            }
            for at, (name, data) in enumerate(nodes.items())
        ],
        "edges": [dict(zip(("source", "target", "sourceHandle"), [*pair, "source"], strict=False)) for pair in pairs],
    }
    return {
        "app": {"name": "Test", "mode": "advanced-chat"},
        "version": version,
        "workflow": {"graph": graph, **workflow},
    }


def written(*parts, **workflow):
    Path("app.yml").write_text(yaml.dump(document(*parts, **workflow), Dumper=yaml.CSafeDumper, allow_unicode=True))
    return Path("app.yml").absolute()


def imported(*parts, **workflow):
    return import_file(written(*parts, **workflow), registry())


def answer(text, **more):
    return {"type": "answer", "answer": text, **more}


def code(expression, kind="object", parent=None, **variables):
    """Its one output is `out`."""
    return {
        **{"type": "code", "code_language": "python3", "outputs": {"out": {"type": kind}}, "parent": parent},
        "code": f"def main({', '.join(variables)}):\n    return {{'out': {expression}}}",
        "variables": [{"variable": name, "value_selector": place.split(".")} for name, place in variables.items()],
    }


def condition(place, operator, value=""):
    return {"variable_selector": place.split("."), "comparison_operator": operator, "value": value}


def choice(**cases):
    return {"type": "if-else", "cases": [{"case_id": name, "conditions": [test]} for name, test in cases.items()]}


async def said(bench, result, message="hi", **options):
    record = await bench.run(result.flow, message, **options)
    assert record.status == "done", record.end.error
    return record.end.output
