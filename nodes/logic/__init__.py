"""Blocks that decide, join and compute."""
