"""Holds the blocks that read, split, index and retrieve documents."""

FAMILY = "Documents"
