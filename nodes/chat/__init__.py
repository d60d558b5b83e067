"""Blocks that take, shape and answer messages."""
