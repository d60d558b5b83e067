"""Holds the blocks that reshape and keep values."""
