"""Holds the blocks that decide, join and compute."""
