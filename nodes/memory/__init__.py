"""Blocks that store and find facts."""

FAMILY = "Memory"
