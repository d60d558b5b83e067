"""Reads and writes tables of test cases and of results, as CSV, TSV, xlsx or JSON Lines."""
