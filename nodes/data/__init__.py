"""Blocks that reshape and keep values."""
