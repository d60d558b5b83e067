"""Keeps a flow's results for each row of a dataset or each file of a folder. Every row is a run."""
