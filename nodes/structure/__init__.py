"""Holds the blocks that contain other blocks, or a chart of states."""
