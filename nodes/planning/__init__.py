"""Holds the blocks with which a model plans a network of expert tasks, and has it run."""

FAMILY = "Planning"
