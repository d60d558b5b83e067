"""Blocks that read, split, index and retrieve documents."""

FAMILY = "Documents"
