"""Dify's rule as explicit joins.

Dify runs a node once each incoming edge is taken or skipped, and at least one is taken. Here a skip is the event
that decides it: another output of a choice upstream, or the Skipped of a join. For every edge, exactly one of its
own event and its skips fires, if its diagram runs at all.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import NamedTuple

from .app import Edge


class Exit(NamedTuple):
    node: str
    # None stands for the node's being skipped, which its join tells.
    handle: str | None


@dataclass
class Joins:
    # The nodes that can run, each after all that lead to it, with the exits that do.
    incoming: dict[str, list[Exit]] = field(default_factory=dict)
    # The nodes that need a Join block, with the skips of each incoming exit.
    skips: dict[str, list[list[Exit]]] = field(default_factory=dict)
    # The exits that have been taken whenever a node runs.
    certain: dict[str, frozenset[Exit]] = field(default_factory=dict)


def reachable(root: str, edges: Iterable[Edge]) -> dict[str, list[Exit]]:
    """Raises graphlib's CycleError."""
    leaving: dict[str, list[Edge]] = defaultdict(list)
    for edge in edges:
        leaving[edge.source].append(edge)
    incoming: dict[str, list[Exit]] = {root: []}
    for node in (queue := [root]):
        for edge in leaving[node]:
            queue += [edge.target] * (edge.target not in incoming)
            incoming.setdefault(edge.target, []).append(Exit(node, edge.handle))
    order = TopologicalSorter({node: [way.node for way in ways] for node, ways in incoming.items()}).static_order()
    return {node: list(dict.fromkeys(incoming[node])) for node in order}


def plan_joins(root: str, edges: Iterable[Edge], handles: Mapping[str, Sequence[str]]) -> Joins:
    """A node takes exactly one of its `handles`."""
    joins = Joins(reachable(root, edges))
    skipped: dict[str, frozenset[Exit]] = {}
    own_skips: dict[str, list[frozenset[Exit]]] = {}
    needed: list[str] = []
    for node, ways in joins.incoming.items():
        skips = [skipped[way.node] | {Exit(way.node, h) for h in handles[way.node] if h != way.handle} for way in ways]
        before = [joins.certain[way.node] | {way} for way in ways]
        # What skips every edge skips the node, and its join need not hear of it.
        common = frozenset.intersection(*skips) if ways else frozenset()
        own = own_skips[node] = [entry - common for entry in skips]
        skipped[node] = common | ({Exit(node, None)} if own and all(own) else set())
        sure = [taken for taken, entry in zip(before, own, strict=True) if not entry]
        joins.certain[node] = frozenset.union(*sure) if sure else frozenset.intersection(*before or [frozenset()])
        # Where each edge's being taken has already skipped all the others, plain wires do the same as a join.
        if any(taken.isdisjoint(other) for i, taken in enumerate(before) for k, other in enumerate(skips) if i != k):
            needed.append(node)
    for node in needed:
        if node not in joins.skips:
            joins.skips[node] = [sorted(entry, key=str) for entry in own_skips[node]]
            needed += [skip.node for entry in own_skips[node] for skip in entry if skip.handle is None]
    return joins
