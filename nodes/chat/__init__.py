"""Holds the blocks that take, shape and answer messages."""
