"""A model that calls other blocks as its tools."""
