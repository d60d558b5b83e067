"""Holds the blocks that the flows `generate` and `optimize` are made of."""

FAMILY = "Prompt lab"
