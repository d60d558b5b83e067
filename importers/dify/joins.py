"""Expresses Dify's rule for running a node as explicit joins.

Dify runs a node once each incoming edge is taken or skipped, and at least one is taken. Here a skip is the event that
decides it: another output of a choice upstream, or the Skipped of a join. For every edge, exactly one of its own event
and its skips fires, if its diagram runs at all.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import NamedTuple

from .app import Edge


class Exit(NamedTuple):
    node: str
    # None means that the node was skipped, which its join reports.
    handle: str | None


# A wait maps each exit that a join waits for to its skips.
Wait = dict[Exit, frozenset[Exit]]


@dataclass
class Joins:
    # This maps the nodes that can run, in topological order, to the exits that lead to them.
    incoming: dict[str, list[Exit]] = field(default_factory=dict)
    # A node has one entry for each Join block that it needs. An exit that is in none is a plain wire.
    waits: dict[str, list[Wait]] = field(default_factory=dict)
    # These are the exits that are sure to have been taken whenever a node runs.
    certain: dict[str, frozenset[Exit]] = field(default_factory=dict)


def reachable(root: str, edges: Iterable[Edge]) -> dict[str, list[Exit]]:
    """Return the nodes that `root` reaches, in topological order, with their incoming exits, or raise CycleError."""
    leaving: dict[str, list[Edge]] = defaultdict(list)
    for edge in edges:
        leaving[edge.source].append(edge)
    incoming: dict[str, list[Exit]] = {root: []}
    for node in (queue := [root]):
        for edge in leaving[node]:
            if edge.target not in incoming:
                queue.append(edge.target)
            incoming.setdefault(edge.target, []).append(Exit(node, edge.handle))
    order = TopologicalSorter({node: [way.node for way in ways] for node, ways in incoming.items()}).static_order()
    return {node: list(dict.fromkeys(incoming[node])) for node in order}


def plan_joins(root: str, edges: Iterable[Edge], handles: Mapping[str, Sequence[str]]) -> Joins:
    """Work out the joins that each node needs, given that a node takes exactly one of its `handles`."""
    joins = Joins(reachable(root, edges))
    skipped: dict[str, frozenset[Exit]] = {}
    whole: dict[str, Wait] = {}
    for node, ways in joins.incoming.items():
        skips = {
            way: skipped[way.node] | {Exit(way.node, h) for h in handles[way.node] if h != way.handle} for way in ways
        }
        before = {way: joins.certain[way.node] | {way} for way in ways}
        own = whole[node] = _without_common(skips)
        skipped[node] = _common(skips.values()) | ({Exit(node, None)} if own and all(own.values()) else set())
        sure = [before[way] for way in ways if not own[way]]
        joins.certain[node] = frozenset.union(*sure) if sure else _common(before.values())
        groups = _waiting_together(before, skips)
        joins.waits[node] = [_without_common({way: skips[way] for way in group}) for group in groups if group[1:]]
    # Where a later join must hear that a node was skipped, one join has to see all of that node's edges.
    for node in reversed(joins.incoming):
        for skip in (skip for wait in joins.waits[node] for skips in wait.values() for skip in skips):
            if skip.handle is None:
                joins.waits[skip.node] = [whole[skip.node]]
    return joins


def _waiting_together(before: Mapping[Exit, frozenset[Exit]], skips: Wait) -> list[list[Exit]]:
    """Group the edges that must wait for each other.

    Two edges need not wait if, by the time that either is taken, the other has been skipped.
    """
    groups: list[set[Exit]] = []
    for way in skips:
        linked = [
            g for g in groups if any(before[way].isdisjoint(skips[o]) or before[o].isdisjoint(skips[way]) for o in g)
        ]
        groups = [group for group in groups if group not in linked] + [{way}.union(*linked)]
    return [[way for way in skips if way in group] for group in groups]


def _without_common(skips: Wait) -> Wait:
    """Drop the skips that all edges share: they skip the whole node, so its join need not hear of them."""
    common = _common(skips.values())
    return {way: entry - common for way, entry in skips.items()}


def _common(sets: Iterable[frozenset[Exit]]) -> frozenset[Exit]:
    return frozenset.intersection(*list(sets) or [frozenset()])
