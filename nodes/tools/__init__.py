"""Holds the blocks that choose a tool, act on the world, or ask the user."""

FAMILY = "Tools"
