"""Compares variants of a flow on a dataset."""
