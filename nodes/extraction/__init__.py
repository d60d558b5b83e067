"""Holds the block that takes typed fields from a text, and the code that reads and finds dates and amounts there."""
