"""Holds the blocks that keep results in the flow's folder, and look them up."""

FAMILY = "Files and tables"
