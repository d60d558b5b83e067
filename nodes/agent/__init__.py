"""Holds the blocks in which a model calls other blocks as its tools."""
