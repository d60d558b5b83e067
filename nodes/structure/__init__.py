"""Blocks that hold other blocks, or a chart of states."""
