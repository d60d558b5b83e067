"""Holds the blocks that store and find facts."""

FAMILY = "Memory"
