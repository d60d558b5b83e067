"""Blocks that store and find facts."""
