"""NodeGraphQt as it comes."""

import time
from itertools import pairwise

from NodeGraphQt import BaseNode, NodeGraph
from PySide6.QtWidgets import QApplication


class Box(BaseNode):
    __identifier__ = "stock"
    NODE_NAME = "box"

    def __init__(self) -> None:
        super().__init__()
        for name in ("event", "data"):
            self.add_input(name)
            self.add_output(name)


def window() -> NodeGraph:
    application = QApplication.instance() or QApplication([])
    graph = NodeGraph()
    graph.register_node(Box)
    graph.widget.resize(1600, 1000)
    graph.widget.show()
    application.processEvents()
    return graph


def start() -> dict[str, float]:
    window()
    return {}


def open_large() -> dict[str, float]:
    """From its own saved form, to all of it in view."""
    import json
    from pathlib import Path

    graph = window()
    nodes = {str(n): {"type_": "stock.Box", "name": f"b{n}", "pos": [n % 25 * 260, n // 25 * 190]} for n in range(1000)}
    wires = [{"out": [a, pin], "in": [b, pin]} for a, b in pairwise(nodes) for pin in ("event", "data")]
    Path("stock.json").write_text(json.dumps({"graph": {}, "nodes": nodes, "connections": wires}))
    began = time.perf_counter()
    graph.load_session("stock.json")
    graph.fit_to_selection()
    graph.viewer().viewport().repaint()
    assert len(graph.viewer().all_pipes()) == len(wires)
    return {"open": time.perf_counter() - began}
