"""Offers the tools with which a model reads, changes, runs and tests the flows of one folder."""
