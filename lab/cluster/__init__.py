"""Runs rows on Dask distributed, which the extra `cluster` installs."""
